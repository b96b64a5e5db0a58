"""Finds Lance tables by name in a directory."""

import os
from collections.abc import Mapping

# By Lance's storage option, without its optional prefix aws_.
_S3_OPTION_NAMES = {
    "access_key_id": "access_key",
    "secret_access_key": "secret_key",
    "session_token": "session_token",
    "region": "region",
    "endpoint": "endpoint",
    "endpoint_url": "endpoint",
    "profile": "profile",
    "allow_http": None,  # the scheme of the endpoint decides
}


class DirNamespace:
    """A directory, such as a LanceDB database, in which the dataset `name` is `name.lance`. It can replace a dict of datasets.

    `storage_options` are Lance's names for the engine's `s3` settings.
    """

    def __init__(self, base_uri: str | os.PathLike[str], storage_options: Mapping[str, str] | None = None) -> None:
        self.base_uri = os.fspath(base_uri)
        self.storage_options = dict(storage_options or {})
        if not self.base_uri:
            raise ValueError("base_uri is empty")
        self._s3_options: dict[str, str] = {}
        for name, value in self.storage_options.items():
            short_name = name.lower().removeprefix("aws_")
            if short_name not in _S3_OPTION_NAMES:
                raise ValueError(f"unsupported storage option {name!r}; the options are {', '.join(_S3_OPTION_NAMES)}")
            if s3_name := _S3_OPTION_NAMES[short_name]:
                self._s3_options[s3_name] = value

    def _get_table_uri(self, name: str) -> str:
        if "/" in name or "\\" in name:
            raise ValueError(f"the dataset name {name!r} contains a path separator, so it is not a table of {self.base_uri}")
        return f"{self.base_uri.rstrip('/')}/{name}.lance"
