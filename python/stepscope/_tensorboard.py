"""The viewer as a tab in TensorBoard."""

import os
import re
import threading
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from tensorboard.plugins import base_plugin

from stepscope import _core
from stepscope._remote import is_url, store_for

_Reply = tuple[int, list[tuple[str, str]], bytes]
_Start = Callable[[str, list[tuple[str, str]]], object]
_App = Callable[[dict[str, Any], _Start], list[bytes]]

_FOLDER = "/plugin/stepscope/page/"
_MOST_BODY_BYTES = 2 << 20
# TensorBoard runs this in a frame, which it turns into the viewer's page.
_MODULE: _Reply = (
    200,
    [("Content-Type", "text/javascript"), ("X-Content-Type-Options", "nosniff")],
    b'export const render = () => location.replace(new URL("page/index", import.meta.url));',
)


class Plugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "stepscope"

    def __init__(self, context: base_plugin.TBContext) -> None:
        self._paths = _paths_of(context)
        self._lock = threading.Lock()
        self._viewer: _core.Viewer | None = None

    def is_active(self) -> bool:
        """Goes by names only, since TensorBoard waits for the answer."""
        return any(map(is_url, self._paths)) or any(
            ".trace.json" in name
            for path in self._paths
            for _, _, names in os.walk(path)
            for name in names
        )

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        # The page looks for new traces by itself.
        return base_plugin.FrontendMetadata(
            es_module_path="/index.js", tab_name="Stepscope", disable_reload=True
        )

    def get_plugin_apps(self) -> dict[str, _App]:
        return {
            "/index.js": _app(lambda _: _MODULE),
            "/page/*": _app(self._answer),
        }

    def _answer(self, request: dict[str, Any]) -> _Reply:
        try:
            with self._lock:
                if self._viewer is None:
                    remote = store_for(self._paths, None)
                    workspace = _core.Workspace(self._paths, remote, _core.Query(), 0)
                    self._viewer = _core.Viewer(workspace)
        except _core.Error as error:
            return 500, [("Content-Type", "text/plain; charset=utf-8")], str(error).encode()
        parameters = dict(parse_qsl(_query_of(request)))
        path = request["PATH_INFO"].partition(_FOLDER)[2]
        # TensorBoard drops a path's last slash, so the page needs a name inside its folder.
        return self._viewer.answer("" if path == "index" else path, parameters)


def _query_of(request: dict[str, Any]) -> str:
    """The page posts what is too long for an address."""
    if request["REQUEST_METHOD"] != "POST":
        return str(request.get("QUERY_STRING", ""))
    length = min(max(int(request.get("CONTENT_LENGTH") or 0), 0), _MOST_BODY_BYTES)
    return str(request["wsgi.input"].read(length).decode(errors="replace"))


def _paths_of(context: base_plugin.TBContext) -> list[str]:
    if context.logdir:
        return [os.path.expanduser(context.logdir)]
    # --logdir_spec is a list of PATH or NAME:PATH.
    specs = getattr(context.flags, "logdir_spec", "").split(",")
    return [os.path.expanduser(re.sub(r"^[^/:]+:(?!//)", "", spec)) for spec in specs if spec]


def _app(answer: Callable[[dict[str, Any]], _Reply]) -> _App:
    def app(request: dict[str, Any], start: _Start) -> list[bytes]:
        status, headers, body = answer(request)
        length = ("Content-Length", str(len(body)))
        start(f"{status} {HTTPStatus(status).phrase}", [*headers, length])
        return [body]

    return app
