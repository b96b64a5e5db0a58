"""Python values for the Arrow extension types in results, which docs/values.md specifies."""

import base64
import json
from collections.abc import Callable, ItemsView, KeysView, ValuesView
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ._temporal import parse_date, parse_datetime, parse_duration, parse_time


class _Element:
    """Reads properties by name. Null properties are omitted."""

    __slots__ = ()
    __iter__ = None  # or Python would iterate by asking for the property 0
    properties: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.properties[name]

    def __contains__(self, name: str) -> bool:
        return name in self.properties

    def get(self, name: str, default: Any = None) -> Any:
        return self.properties.get(name, default)

    def keys(self) -> KeysView[str]:
        return self.properties.keys()

    def values(self) -> ValuesView[Any]:
        return self.properties.values()

    def items(self) -> ItemsView[str, Any]:
        return self.properties.items()


@dataclass(frozen=True, slots=True)
class Node(_Element):
    """A node in a result. `node["name"]` and `node.get("name")` read a property, and `dict(node)` all of them."""

    element_id: str
    labels: list[str] = field(hash=False)
    properties: dict[str, Any] = field(hash=False)


@dataclass(frozen=True, slots=True)
class Relationship(_Element):
    """A relationship in a result. `start` and `end` are the element IDs of its nodes."""

    element_id: str
    type: str
    start: str
    end: str
    properties: dict[str, Any] = field(hash=False)


@dataclass(frozen=True, slots=True)
class Path:
    """A path in a result. `relationships[i]` joins `nodes[i]` and `nodes[i + 1]`, in either direction."""

    nodes: list[Node]
    relationships: list[Relationship]

    def __hash__(self) -> int:
        return hash((*self.nodes, *self.relationships))


def _get_non_null_properties(fields: dict[str, Any]) -> dict[str, Any]:
    properties: dict[str, Any] = fields.get("properties") or {}
    for value in properties.values():
        if value is None:
            return {name: value for name, value in properties.items() if value is not None}
    return properties


def _decode_json(text: str) -> object:
    tree = _parse_json(text)[0]
    return _decode_tags(tree) if '{"$' in text else tree


_parse_json = json.JSONDecoder().raw_decode


def _decode_tags(tree: object) -> Any:
    if isinstance(tree, list):
        return [_decode_tags(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if len(tree) == 1 and (tag := next(iter(tree))).startswith("$"):
        content = tree[tag]
        return DECODERS[tag[1:]](_decode_entries(content) if isinstance(content, dict) else content)
    return _decode_entries(tree)


def _decode_entries(tree: dict[str, object]) -> dict[str, Any]:
    return {key: _decode_tags(item) for key, item in tree.items()}


# By tag, which is also the name of the extension type where there is one.
DECODERS: dict[str, Callable[[Any], object]] = {
    "value": _decode_json,
    "float": float,
    "decimal": Decimal,
    "bytes": base64.b64decode,
    "map": dict,
    "date": parse_date,
    "localtime": parse_time,
    "time": parse_time,
    "localdatetime": parse_datetime,
    "datetime": parse_datetime,
    "duration": parse_duration,
    "point": dict,
    "node": lambda f: Node(f["element_id"], f["labels"], _get_non_null_properties(f)),
    "relationship": lambda f: Relationship(f["element_id"], f["type"], f["start"], f["end"], _get_non_null_properties(f)),
    "path": lambda f: Path(f["nodes"], f["relationships"]),
}
