"""Queries the nodes and edges of an export."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ._csr import CombineEdges, GraphExport, build_export, get_reducer
from ._names import quote_name, to_name_list
from ._outline import outline_query
from ._params import Params

if TYPE_CHECKING:
    from ._engine import CypherEngine

Weight = str | Mapping[str, str] | None


def export_graph(
    engine: "CypherEngine",
    rel_types: str | Sequence[str] | None,
    directed: bool,
    weight: Weight,
    combine_edges: CombineEdges,
    default_weight: float | None,
) -> GraphExport:
    """Runs several queries that share node IDs, so the engine must not be refreshed meanwhile."""
    reducer, schema = get_reducer(combine_edges), engine.schema()
    properties_by_type = _select_types(schema, rel_types)
    is_weighted = weight is not None or default_weight is not None
    weight_properties = _resolve_weights(properties_by_type, weight, default_weight) if is_weighted else {}

    nodes_by_label = _query_nodes(engine, schema, [p for p in schema["patterns"] if p["type"] in properties_by_type])
    node_ids = np.concatenate([np.empty(0, np.int64), *(nodes["id"].to_numpy() for nodes in nodes_by_label.values())])
    numbers_by_id = np.zeros(node_ids.max(initial=0) + 1, np.uint64)
    numbers_by_id[node_ids] = np.arange(len(node_ids))

    endpoints, weights = [np.empty((2, 0), np.uint64)], []
    for rel_type in properties_by_type:
        name = weight_properties.get(rel_type)
        weight_item = "" if name is None else f", r.{quote_name(name)} AS weight"
        edges = engine.execute(f"MATCH (a)-[r:{quote_name(rel_type)}]->(b) RETURN id(a) AS a, id(b) AS b{weight_item}")
        endpoints.append(numbers_by_id[np.stack([edges["a"].to_numpy(), edges["b"].to_numpy()])])
        if is_weighted:
            weights += _read_weights(edges, None if name is None else "weight", default_weight, f"{rel_type}.{name}").chunks
    keys = _unify_types([nodes["key"] for nodes in nodes_by_label.values()])
    return build_export(
        dict(zip(nodes_by_label, keys, strict=True)),
        np.concatenate(endpoints, axis=1),
        pa.chunked_array(weights, pa.float64()) if is_weighted else None,
        directed=directed,
        reducer=reducer,
        skipped_row_count=sum(table["skipped"] for table in engine.csr_stats().values() if table["type"] in properties_by_type),
    )


def _select_types(schema: dict[str, Any], rel_types: str | Sequence[str] | None) -> dict[str, list[str]]:
    """Returns the property names of each type in `rel_types`."""
    available = {entry["name"]: [p["name"] for p in entry["properties"] or ()] for entry in schema["types"]}
    selected = list(available) if rel_types is None else to_name_list(rel_types)
    if unknown := [name for name in selected if name not in available]:
        raise ValueError(f"unknown relationship type {unknown[0]!r}; the types are {list(available)}")
    return {name: available[name] for name in selected}


def _resolve_weights(properties_by_type: dict[str, list[str]], weight: Weight, default_weight: float | None) -> dict[str, str]:
    """Returns the weight property of each type that has one."""
    if isinstance(weight, str):
        names = {rel_type: weight for rel_type, properties in properties_by_type.items() if weight in properties}
        if not names:
            raise ValueError(f"none of the types {list(properties_by_type)} has the weight property {weight!r}")
    else:
        names = dict(weight or {})
    for rel_type, name in names.items():
        if name not in properties_by_type.get(rel_type, ()):
            raise ValueError(f"weight names {rel_type}.{name}, which is not a property of an exported type")
    if default_weight is None and (unweighted := properties_by_type.keys() - names):
        raise ValueError(f"the type {min(unweighted)!r} has no weight property; set default_weight, or omit it from rel_types")
    return names


def _get_key_properties(schema: dict[str, Any]) -> dict[str | None, str]:
    """Returns the key of each label that has exactly one among its properties."""
    keys = {label["name"]: [p["name"] for p in label["properties"] or () if p.get("key")] for label in schema["labels"]}
    return {label: names[0] for label, names in keys.items() if len(names) == 1}


def _query_nodes(engine: "CypherEngine", schema: dict[str, Any], patterns: list[dict[str, Any]]) -> dict[str | None, pa.Table]:
    """Returns the `id` and `key` of the nodes that have the endpoint labels of `patterns`, by first label."""
    endpoint_labels = sorted({pattern[end] for pattern in patterns for end in ("from", "to")})  # in Cypher syntax
    predicate = " OR ".join(f"n:{labels}" if labels else "size(labels(n)) = 0" for labels in endpoint_labels) or "false"
    first_labels = engine.execute(f"MATCH (n) WHERE {predicate} RETURN DISTINCT head(labels(n)) AS label ORDER BY label")
    key_properties, nodes_by_label = _get_key_properties(schema), {}
    for label in first_labels["label"].to_pylist():
        key = f"n.{quote_name(key_properties[label])}" if label in key_properties else "elementId(n)"
        pattern = "n" if label is None else f"n:{quote_name(label)}"
        nodes_by_label[label] = engine.execute(
            f"MATCH ({pattern}) WHERE ({predicate}) AND coalesce(head(labels(n)), '') = $label "
            f"RETURN id(n) AS id, {key} AS key ORDER BY id",
            {"label": label or ""},
        )
    return nodes_by_label


def _read_weights(edges: pa.Table, column: str | None, default_weight: float | None, description: str) -> pa.ChunkedArray:
    if column is None:
        return pa.chunked_array([np.full(len(edges), default_weight, np.float64)])
    if column not in edges.column_names:
        raise ValueError(f"weight names the column {column!r}, but the query returns {edges.column_names}")
    data_type = edges[column].type
    if not any(test(data_type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)):
        raise TypeError(f"the weight {description} must be numeric, not {data_type}")
    return edges[column].cast(pa.float64(), safe=False)


def _unify_types(columns: list[pa.ChunkedArray]) -> list[pa.Array]:
    """Returns `columns` with one type: their own if they have the same, int64 if all are integers, and otherwise string."""
    types = {column.type for column in columns}
    if len(types) > 1:
        common_type = pa.int64() if all(map(pa.types.is_integer, types)) else pa.string()
        columns = [column.cast(common_type) for column in columns]
    return [column.combine_chunks() for column in columns]


def export_subgraph(
    engine: "CypherEngine",
    query: str,
    params: Params | None,
    directed: bool,
    weight: str | None,
    combine_edges: CombineEdges,
    default_weight: float | None,
) -> GraphExport:
    reducer = get_reducer(combine_edges)
    rows, labels = _query_with_labels(engine, query, params) or (engine.execute(query, params), None)
    if rows.num_columns < 2 or any(isinstance(t, pa.BaseExtensionType) or pa.types.is_nested(t) for t in rows.schema.types[:2]):
        raise ValueError("the first two columns must be the keys of each edge's source and target, as in RETURN a.id, b.id")
    has_endpoints = rows.column(0).is_valid().to_numpy() & rows.column(1).is_valid().to_numpy()
    edges = rows.filter(has_endpoints)
    keys = pa.concat_arrays(_unify_types(edges.columns[:2]))  # the sources, then the targets

    masks_by_label: dict[str | None, Any] = {None: np.ones(len(keys), bool)}
    if labels is not None:
        encoded = pa.concat_arrays(_unify_types(labels.filter(has_endpoints).columns)).dictionary_encode()
        codes = encoded.indices.to_numpy()
        masks_by_label = dict(sorted((label, codes == code) for code, label in enumerate(encoded.dictionary.to_pylist())))
    keys_by_label, numbers, node_count = {}, np.zeros(len(keys), np.uint64), 0
    for label, mask in masks_by_label.items():
        encoded = keys.filter(mask).dictionary_encode()
        distinct = pa.table({"key": encoded.dictionary, "code": np.arange(len(encoded.dictionary))}).sort_by("key")
        keys_by_label[label] = distinct["key"].combine_chunks()
        numbers[mask] = node_count + np.argsort(distinct["code"].to_numpy())[encoded.indices.to_numpy()]
        node_count += len(distinct)

    is_weighted = weight is not None or default_weight is not None
    weights = _read_weights(edges, weight, default_weight, f"column {weight}") if is_weighted else None
    return build_export(
        keys_by_label,
        numbers.reshape(2, len(edges)),
        weights,
        directed=directed,
        reducer=reducer,
        skipped_row_count=len(rows) - len(edges),
    )


def _query_with_labels(engine: "CypherEngine", query: str, params: Params | None) -> tuple[pa.Table, pa.Table] | None:
    """Returns the rows of `query` and the first labels of their two nodes, or None unless its first two columns are node keys.

    Two labels can have equal keys, and a variable's label can vary by row, so the labels are added to the RETURN clause.
    """
    outline, key_properties = outline_query(query), _get_key_properties(engine.schema())
    columns = [
        column
        for column in outline["columns"][:2]
        if column and column["variable"] in outline["node_variables"] and column["property"] in key_properties.values()
    ]
    if len(columns) < 2:
        return None
    text, offset = query.encode(), columns[0]["offset"]
    prefix = text[:offset].decode().rstrip("( \t\r\n")  # the variable may be in parentheses
    engine.explain(query, params)  # so that an error quotes the caller's text
    label_items = "".join(f"head(labels({quote_name(c['variable'])})) AS `label of end {i}`, " for i, c in enumerate(columns))
    rows = engine.execute(f"{prefix}\n{label_items}{query[len(prefix) :]}", params)
    for i, column in enumerate(columns):
        labels = rows.column(i).filter(rows.column(i + 2).is_valid()).unique().to_pylist()
        if any(key_properties.get(label) != column["property"] for label in labels):
            return None
    return rows.select(range(2, rows.num_columns)), rows.select([0, 1])
