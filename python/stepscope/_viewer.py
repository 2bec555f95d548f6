"""A viewer that runs beside the interpreter."""

import atexit
from html import escape

from stepscope import _core


class Viewer:
    """Serves on loopback until it is closed or the interpreter exits."""

    def __init__(self, server: _core.Server) -> None:
        self._server = server
        # This also keeps it running if the caller drops it.
        atexit.register(self.close)

    @property
    def url(self) -> str:
        """The address to open in a browser."""
        return self._server.url()

    def close(self) -> None:
        """Stops serving."""
        atexit.unregister(self.close)
        self._server.close()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<stepscope.Viewer at {self.url}>"

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self.url)}" target="_blank" rel="noopener">Open the viewer</a>'
