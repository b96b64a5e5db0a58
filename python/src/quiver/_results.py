"""Converts results for pandas, Polars and NetworkX, which are imported on first use."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import pyarrow as pa

from ._pandas import convert_to_native
from ._values import Node, Path, Relationship

Result: TypeAlias = pa.Table | pa.RecordBatch | pa.RecordBatchReader


def read_table(result: Result) -> pa.Table:
    if not isinstance(result, Result):
        raise TypeError(f"result must be what execute or execute_batches returns, not {type(result).__name__}")
    return result if isinstance(result, pa.Table) else pa.table(result)


def _contains_extension(data_type: pa.DataType) -> bool:
    children = (data_type.field(i).type for i in range(data_type.num_fields))
    return isinstance(data_type, pa.BaseExtensionType) or any(map(_contains_extension, children))


def _decode_columns(result: Result) -> Iterator[tuple[str, Any]]:
    """Yields each name with an array of a native Arrow type, or else with a list of Python values."""
    table = read_table(result)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if _contains_extension(column.type):
            values = column.to_pylist()
            native = convert_to_native(values)
            yield name, values if native is None else native
        else:
            yield name, column


def to_pandas(result: Result) -> Any:
    """Returns a pandas frame. Graph elements and values of mixed types are Python objects, and integers stay exact."""
    import pandas as pd

    def convert_column(column: Any) -> Any:
        if isinstance(column, list):
            return pd.Series(column, dtype=object)
        if pa.types.is_integer(column.type) and column.null_count > 0:
            return column.to_pandas(types_mapper=pd.ArrowDtype)  # NumPy would need floats
        return column.to_pandas(integer_object_nulls=True)

    return pd.DataFrame({name: convert_column(column) for name, column in _decode_columns(result)}, copy=False)


def to_polars(result: Result) -> Any:
    """Returns a Polars frame. Graph elements and values of mixed types are in columns of type `Object`."""
    import polars as pl

    return pl.DataFrame(
        [
            pl.Series(name, column, dtype=pl.Object if isinstance(column, list) else None)
            for name, column in _decode_columns(result)
        ]
    )


def collect_elements(table: pa.Table) -> list[Node | Relationship]:
    """Returns the nodes and relationships at any depth in `table`, each once."""
    columns = [column for column in table.columns if _contains_extension(column.type)]
    if not columns:
        raise ValueError("the result has no nodes, relationships or paths; return them whole, as in RETURN a, r, b")
    elements = (element for column in columns for element in _find_elements(column.to_pylist()))
    return list({(type(element), element.element_id): element for element in elements}.values())


def _find_elements(value: object) -> Iterator[Node | Relationship]:
    if isinstance(value, Node | Relationship):
        yield value
    elif isinstance(value, Path):
        yield from value.nodes
        yield from value.relationships
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_elements(item)


def to_networkx(result: Result) -> Any:
    """Returns the nodes and relationships at any depth in `result` as a `networkx.MultiDiGraph`, keyed by element ID.

    The attributes are the properties, and `labels` or `type`; a property of that name gets a trailing underscore.
    A relationship's node that is not in the result has no attributes.
    """
    import networkx as nx

    graph = nx.MultiDiGraph()
    for element in collect_elements(read_table(result)):
        if isinstance(element, Node):
            graph.add_nodes_from([(element.element_id, _add_attribute(element.properties, "labels", element.labels))])
        else:
            attributes = _add_attribute(element.properties, "type", element.type)
            graph.add_edges_from([(element.start, element.end, element.element_id, attributes)])
    return graph


def _add_attribute(attributes: dict[str, Any], name: str, value: object) -> dict[str, Any]:
    if name in attributes:
        attributes = _add_attribute(attributes, name + "_", attributes[name])
    return {**attributes, name: value}
