"""The configuration of a graph's node tables and relationship tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict

from ._names import to_name_list


class SourceOptions(TypedDict, total=False):
    """How a table's rows are read. The keys are the graph file's settings of the same names."""

    where: str
    rename: Mapping[str, str]
    format: str
    csv: Mapping[str, Any]
    catalog: Mapping[str, str]
    allowed_paths: Sequence[str]


@dataclass(frozen=True)
class Table:
    dataset: str | None  # its name among the engine's datasets
    version: int | str | None
    fields: dict[str, Any]  # as Go's NodeTable or RelationshipTable names them
    source: dict[str, Any] = field(default_factory=dict)  # as Go's Source names them


@dataclass(frozen=True)
class GraphConfig:
    """A graph's configuration, without its data. Create one with `GraphConfig.builder()`."""

    _nodes: tuple[Table, ...] = ()
    _relationships: tuple[Table, ...] = ()
    _indexes: tuple[dict[str, object], ...] = ()

    @staticmethod
    def builder() -> "GraphConfigBuilder":
        return GraphConfigBuilder()

    def node_labels(self) -> list[str]:
        return list(dict.fromkeys(label for table in self._nodes for label in table.fields["Labels"]))

    def relationship_types(self) -> list[str]:
        return list(dict.fromkeys(table.fields["Type"] for table in self._relationships))


class GraphConfigBuilder:
    """Lists a graph's tables. Each method except `build` returns a new builder, so one builder can start several graphs.

    If that new builder is discarded without being built, as when the call is a statement, its additions go to this one.
    """

    def __init__(self) -> None:
        self._config = GraphConfig()
        self._base: GraphConfigBuilder | None = None  # the builder that this one extends, until `build` is called
        self._base_config = self._config

    def _extend(self, part: str, entry: object) -> "GraphConfigBuilder":
        extended = GraphConfigBuilder()
        extended._config = _append_entries(self._config, part, (entry,))
        extended._base, extended._base_config = self, self._config
        return extended

    def __del__(self) -> None:
        # Only the new builder's lifetime distinguishes the statement `base.node_table(...)`, which must change base, from
        # `variant = base.node_table(...)`, which must not.
        if self._base is not None:
            for part, entries in vars(self._config).items():
                added_entries = entries[len(getattr(self._base_config, part)) :]
                self._base._config = _append_entries(self._base._config, part, added_entries)

    def node_table(
        self,
        label: str | Sequence[str],
        primary_key: str | Sequence[str] = (),
        *,
        dataset: str | None = None,
        label_column: str = "",
        hidden: str | Sequence[str] = (),
        duplicates: Literal["first", "last"] | None = None,
        version: int | str | None = None,
        options: SourceOptions | None = None,
    ) -> "GraphConfigBuilder":
        """Adds a table whose rows are nodes with one label, or with several.

        `dataset` names its data, and defaults to the first label. `label_column` holds an additional
        label. `hidden` columns are not properties. `duplicates` selects the row to keep for a duplicate key; by default a
        duplicate is an error. `version`, a number or a tag, pins a Lance, Delta or Iceberg table across refreshes.
        `primary_key` is several columns for a composite key, or none for a table that no relationship refers to.
        """
        labels = to_name_list(label)
        if not labels:
            raise ValueError("a node table needs a label")
        fields = {
            "Labels": labels,
            "KeyColumns": to_name_list(primary_key),
            "LabelColumn": label_column,
            "Hidden": to_name_list(hidden),
            "Duplicates": duplicates,
        }
        return self._extend("_nodes", Table(dataset or labels[0], version, fields, _to_source_fields(options)))

    def implied_nodes(self, label: str, primary_key: str) -> "GraphConfigBuilder":
        """Adds nodes that have no table: one for each key in the relationship tables, with the key as `primary_key`."""
        return self._extend("_nodes", Table(None, None, {"Labels": [label], "Key": primary_key}))

    def rel_table(
        self,
        rel_type: str,
        from_table: str,
        to_table: str,
        src: str | Sequence[str],
        dst: str | Sequence[str],
        *,
        dataset: str | None = None,
        table: str | None = None,
        type_column: str = "",
        hidden: str | Sequence[str] = (),
        use_csr: bool = True,
        version: int | str | None = None,
        from_label_column: str = "",
        to_label_column: str = "",
        options: SourceOptions | None = None,
    ) -> "GraphConfigBuilder":
        """Adds a table whose rows are relationships, from the key in column `src` to the key in column `dst`.

        `from_table` and `to_table` are labels. `dataset` defaults to the type. Without `use_csr`, hops over this table are
        joins. `type_column` holds each row's type. `hidden`, `version` and `options` are as in `node_table`.
        `from_label_column` and `to_label_column` hold each row's labels.
        `from_table` and `to_table` are then defaults, and may be empty. `table` is lance-csr's name for `dataset`.
        """
        if dataset is not None and table is not None:
            raise TypeError("table is another name for dataset; pass only one")
        fields = {
            "Type": rel_type,
            "TypeColumn": type_column,
            "From": {"Label": from_table, "Columns": to_name_list(src), "LabelColumn": from_label_column},
            "To": {"Label": to_table, "Columns": to_name_list(dst), "LabelColumn": to_label_column},
            "Hidden": to_name_list(hidden),
            "NoCSR": not use_csr,
        }
        return self._extend("_relationships", Table(dataset or table or rel_type, version, fields, _to_source_fields(options)))

    def fulltext_index(
        self,
        name: str,
        label: str,
        properties: str | Sequence[str],
        *,
        analyzer: Literal["standard-no-stop-words", "standard", "english"] = "standard-no-stop-words",
    ) -> "GraphConfigBuilder":
        """Adds an index for `db.index.fulltext.queryNodes`. The `english` analyzer drops stop words and stems the others."""
        return self._add_index(name, "fulltext", label, properties, Analyzer=analyzer)

    def vector_index(
        self, name: str, label: str, property: str, *, metric: Literal["cosine", "euclidean"] = "cosine"
    ) -> "GraphConfigBuilder":
        """Adds an index for `db.index.vector.queryNodes` and `SEARCH`."""
        return self._add_index(name, "vector", label, property, Metric=metric)

    def _add_index(
        self, name: str, kind: str, label: str, properties: str | Sequence[str], **settings: str
    ) -> "GraphConfigBuilder":
        fields = {"Name": name, "Kind": kind, "Label": label, "Properties": to_name_list(properties)}
        return self._extend("_indexes", fields | settings)

    def with_node_label(self, label: str, id_field: str) -> "GraphConfigBuilder":
        """lance-csr's other name for `node_table`."""
        return self.node_table(label, id_field)

    def with_relationship(
        self,
        rel_type: str,
        source_field: str,
        target_field: str,
        source_label: str | None = None,
        target_label: str | None = None,
    ) -> "GraphConfigBuilder":
        """lance-csr's other form of `rel_table`. The labels may be omitted if the node tables so far have only one label."""
        labels = self._config.node_labels()
        if len(labels) != 1 and not (source_label and target_label):
            raise ValueError(f"{rel_type} needs a source_label and a target_label, from {labels}")
        return self.rel_table(rel_type, source_label or labels[0], target_label or labels[0], source_field, target_field)

    def build(self) -> GraphConfig:
        builder = self
        while (base := builder._base) is not None:
            builder._base, builder = None, base
        return self._config


def _append_entries(config: GraphConfig, part: str, entries: tuple[object, ...]) -> GraphConfig:
    return replace(config, **{part: getattr(config, part) + entries})


_CSV_SETTINGS = """
    delimiter encoding date_order first_year decimal header_line data_line total_row
    quote escape comment list_delimiter columns types nulls
"""
_NESTED_SETTINGS = {"csv": _CSV_SETTINGS.split(), "catalog": ["uri", "warehouse", "scope", "token", "credential"]}


def _to_go_fields(settings: Mapping[str, Any], known_names: Sequence[str]) -> dict[str, Any]:
    """Returns settings with names that Go's JSON decoder matches, which ignores case."""
    if unknown := [name for name in settings if name not in known_names]:
        raise ValueError(f"unknown setting {unknown[0]!r}; the settings are {', '.join(known_names)}")
    return {name.replace("_", ""): value for name, value in settings.items()}


def _to_source_fields(options: SourceOptions | None) -> dict[str, Any]:
    fields = _to_go_fields(options or {}, list(SourceOptions.__annotations__))
    return fields | {name: _to_go_fields(fields[name], known) for name, known in _NESTED_SETTINGS.items() if name in fields}
