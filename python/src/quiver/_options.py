"""An engine's options."""

import json
import os
import re
from typing import Any, Literal, TypedDict


class S3Options(TypedDict, total=False):
    """Connection settings for s3:// sources. Omitted keys come from the AWS environment variables and files."""

    endpoint: str
    region: str
    access_key: str
    secret_key: str
    session_token: str
    profile: str
    instance_metadata: bool


class EngineOptions(TypedDict, total=False):
    """An engine's keyword arguments, besides `use_csr`."""

    threads: int | None
    """The maximum number of workers per query. The default is the number of processors."""
    memory_limit: int | None
    """Bytes for indexes, the column cache and running queries. The default is half of the machine's or container's."""
    column_cache: int | None
    """Bytes of decoded columns kept between queries. The default is the rest of the memory limit."""
    lenient: bool
    """Whether an unknown label, type or property is an empty match or null, and not an error."""
    lazy_indexes: bool
    """Whether each index is built on its first use, and not on opening."""
    metadata_only: bool
    """Whether opening reads only the tables' metadata, so that they may be of any size. Only `to_sql` then works."""
    share_buffers: bool
    """Whether in-memory tables are never copied. The caller must then not modify them while the engine is open."""
    index_directory: str | os.PathLike[str] | None
    """The local directory of the stored indexes. The default is that of the graph file, if there is one."""
    persist_csr: bool | Literal["load"]
    """Whether opening stores the indexes if they are missing or stale. With "load" they are only read."""
    target_partitions: int | None
    """lance-csr's name for `threads`."""
    s3: S3Options


def build_settings(use_csr: bool, options: EngineOptions) -> dict[str, Any]:
    s3 = options.get("s3") or {}
    for provided, known in ((options, EngineOptions.__annotations__), (s3, S3Options.__annotations__)):
        if unknown := provided.keys() - known:
            raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(known)}")
    for name in "threads", "target_partitions", "memory_limit", "column_cache":
        if not isinstance(number := options.get(name), int | None):
            raise TypeError(f"{name} must be an int, not {number!r}")
    if options.get("persist_csr", False) not in (False, True, "load"):
        raise ValueError(f'persist_csr must be False, True or "load", not {options["persist_csr"]!r}')
    return {
        "Options": {
            **options,
            "threads": options.get("threads") or options.get("target_partitions"),
            "use_csr": bool(use_csr),
            "index_directory": os.path.expanduser(options.get("index_directory") or ""),
            "s3": {name.replace("_", ""): value for name, value in s3.items()},
        },
        "AWS": {name: value for name, value in os.environ.items() if name.startswith("AWS_")},
    }


def choose_index_directory(config: dict[str, Any]) -> str:
    """Returns the default index directory for `persist_csr`, or "" if no table has a path.

    It is beside the first local dataset. An index directory holds one graph, so its name is a hash of the tables.
    """
    import hashlib  # slow to import

    tables = config["Nodes"] + config["Relationships"]
    paths = [table["Source"]["Path"] for table in tables if "Path" in table["Source"]]
    if not paths:
        return ""
    local_path = next(filter(os.path.isabs, paths), None)
    if local_path is None:
        raise ValueError("persist_csr needs an index_directory, since no dataset is local")
    description = json.dumps([table | {"Source": table["Source"] | {"FirstVersion": ""}} for table in tables], sort_keys=True)
    parent = os.path.dirname(local_path.rstrip(os.sep))
    while not os.path.isdir(parent) and re.search(r"[*?[]", parent):  # a glob
        parent = os.path.dirname(parent)
    return os.path.join(parent, ".quiver", hashlib.sha256(description.encode()).hexdigest()[:16])
