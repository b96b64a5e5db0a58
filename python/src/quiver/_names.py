"""Names of labels, types and columns."""

from collections.abc import Sequence


def to_name_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
