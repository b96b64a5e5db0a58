"""Draws a result with the explorer's graph view, as one HTML page that loads nothing."""

import base64
import functools
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ._json import format_as_string, to_json
from ._results import Result, collect_elements, read_table
from ._values import Node, Relationship

_EXPLORER_DIRECTORY = Path(__file__).with_name("explorer")  # the build copies it from internal/server/explorer/static
_RELATIVE_IMPORT = re.compile(r'(?<=from ")\./([\w.]+)')
_MAX_VALUE_LENGTH = 500  # more than the view shows


@dataclass(frozen=True)
class Drawing:
    """An interactive drawing, which a notebook displays. `html` is its whole page."""

    html: str = field(repr=False)
    height: int

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        import html  # slow to import

        style = f"width: 100%; height: {self.height:d}px; border: 0"
        return f'<iframe title="Graph" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def draw(result: Result, *, height: int = 500, max_rows: int = 1000) -> Drawing:
    """Draws the nodes, relationships and paths in the first `max_rows` rows of `result`, `height` pixels high."""
    if max_rows < 1:
        raise ValueError(f"max_rows must be at least 1, not {max_rows}")
    table = read_table(result)
    data = {
        "elements": list(map(_to_typed_json, collect_elements(table.slice(0, max_rows)))),
        "notices": [f"The graph shows {max_rows:,} of {len(table):,} rows; max_rows sets this."] if len(table) > max_rows else [],
    }
    # An escaped < cannot end the script element, or start a comment in it.
    return Drawing(_build_page().replace("{{data}}", json.dumps(data).replace("<", "\\u003c")), int(height))


def _to_typed_json(element: Node | Relationship) -> dict[str, object]:
    """Returns `element` in the Query API's typed JSON, which the explorer reads, with each property already formatted."""
    properties = {
        name: {"$type": "String" if isinstance(value, str) else "Text", "_value": _format_property(value)[:_MAX_VALUE_LENGTH]}
        for name, value in element.properties.items()
    }
    fields = {"_element_id": element.element_id, "_properties": properties}
    if isinstance(element, Node):
        return {"$type": "Node", "_value": fields | {"_labels": element.labels}}
    ends = {"_start_node_element_id": element.start, "_end_node_element_id": element.end}
    return {"$type": "Relationship", "_value": fields | ends | {"_type": element.type}}


def _format_property(value: object) -> str:
    return to_json(value) if (text := format_as_string(value)) is None else text


@functools.cache
def _build_page() -> str:
    """Embeds each module as a data URL. Such a URL is no base for a relative import, so an import map resolves them by name."""
    from string import Template  # slow to import

    page = Path(__file__).with_name("drawing.html").read_text(encoding="utf-8")
    urls: dict[str, str] = {}
    pending = _RELATIVE_IMPORT.findall(page)
    while pending:
        if (name := pending.pop()) not in urls:
            source = (_EXPLORER_DIRECTORY / name).read_text(encoding="utf-8")
            pending += _RELATIVE_IMPORT.findall(source)
            urls[name] = "data:text/javascript;base64," + base64.b64encode(_RELATIVE_IMPORT.sub(r"\1", source).encode()).decode()
    style = (_EXPLORER_DIRECTORY / "page.css").read_text(encoding="utf-8")
    return Template(_RELATIVE_IMPORT.sub(r"\1", page)).substitute(style=style, import_map=json.dumps({"imports": urls}))
