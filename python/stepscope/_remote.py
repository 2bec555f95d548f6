"""Traces behind URLs, through fsspec."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stepscope import _core

# Large enough to hide a request's latency, and small enough to waste on a file that is no trace.
_BLOCK_BYTES = 16 << 20
# What the stores call the things that change when a file does.
_STAMPS = ("ETag", "etag", "generation", "LastModified", "last_modified", "mtime", "created")


def is_url(path: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]*(::[\w+.-]+)*://", path) is not None


def store_for(paths: Sequence[str], options: Mapping[str, Any] | None) -> RemoteStore | None:
    """None for local paths, which the native code reads itself."""
    if not any(map(is_url, paths)):
        return None
    if not all(map(is_url, paths)):
        raise _core.UsageError("URLs and local paths are mixed. Write the local ones as file://.")
    return RemoteStore(paths, options or {})


class RemoteStore:
    """Groups files into runs as the native code does for folders. Can be sent to a worker."""

    def __init__(self, urls: Sequence[str], options: Mapping[str, Any]) -> None:
        self._urls = tuple(urls)
        self._options = dict(options)
        for url in urls:
            try:
                self._locate(url)
            except (ImportError, ValueError) as error:
                raise _core.Error(
                    f"{url} cannot be opened: {str(error).rstrip('.')}. URLs need "
                    "`pip install 'stepscope[remote]'` and fsspec's driver for their scheme."
                ) from error

    def open(self, path: str) -> _core._Readable:
        system, inner = self._locate(path)
        file: _core._Readable = system.open(inner, "rb", block_size=_BLOCK_BYTES)
        return file

    def list(self) -> list[_core._Listed]:
        named: dict[str, Mapping[str, Any]] = {}
        found: dict[str, Mapping[str, Any]] = {}
        for url in self._urls:
            system, root = self._locate(url)
            system.invalidate_cache()
            info = system.info(root)
            if info["type"] == "directory":
                found.update(_below(url, root, system.find(root, detail=True)))
            else:
                named[url] = info
        folders = {_folder(url) for url in named}
        run = "(named files)" if len(folders) != 1 else min(named if len(named) == 1 else folders)
        return [
            (url, run if url in named else _folder(url), _size(info), url in named, _stamp(info))
            for url, info in (found | named).items()
        ]

    def _locate(self, url: str) -> tuple[Any, str]:
        from fsspec.core import url_to_fs

        system, path = url_to_fs(url, **self._options)
        return system, path


def _below(
    url: str, root: str, entries: Mapping[str, Mapping[str, Any]]
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for path, info in entries.items():
        parts = path.removeprefix(root).lstrip("/").split("/")
        # An object whose name ends in a slash only marks a folder.
        if parts[-1] and not any(part.startswith(".") for part in parts):
            yield "/".join([url.removesuffix("/"), *parts]), info


def _folder(url: str) -> str:
    return url.rpartition("/")[0]


def _size(info: Mapping[str, Any]) -> int:
    return int(info.get("size") or 0)


def _stamp(info: Mapping[str, Any]) -> int:
    return zlib.crc32(repr([info.get(key) for key in _STAMPS]).encode())
