"""Serving the site and the bridge, to this computer's own page and nobody else."""

import re
import socket
from collections.abc import Callable
from pathlib import PurePath

from aiohttp import web
from aiohttp.typedefs import Handler

from bitflow_host.errors import BitFlowError
from bitflow_host.web.bridge import Bridge
from bitflow_host.web.lines import Line

LOOPBACK = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
# Not `mimetypes`, which on Windows reads the registry, and may then call a script text/plain.
_TYPES = {
    ".html": "text/html",
    ".txt": "text/plain",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".wasm": "application/wasm",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",  # or another site could frame the page and steal clicks
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(files: dict[str, bytes], line: Line) -> web.Application:
    async def send_file(request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in files:
            raise web.HTTPNotFound
        content_type = _TYPES.get(PurePath(name).suffix, "application/octet-stream")
        return web.Response(body=files[name], content_type=content_type, headers=_HEADERS)

    bridge = Bridge(line)
    app = web.Application(middlewares=[_refuse_strangers])
    app.add_routes([web.get("/", send_file), web.get("/bridge", bridge.serve_page), web.get("/{name:.+}", send_file)])
    app.on_shutdown.append(bridge.hang_up)
    return app


@web.middleware
async def _refuse_strangers(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "")
    # A site that has pointed its own name at this computer still gives that name.
    if not _OWN_HOST.fullmatch(host):
        raise web.HTTPForbidden(text=f"Open this page at {LOOPBACK} or localhost.")
    # Browsers let any site open a WebSocket to anywhere, but they say which site it is.
    if request.path == "/bridge" and request.headers.get("Origin") != f"http://{host}":
        raise web.HTTPForbidden(text="Only BitFlow's own page may use the bridge.")
    return await handler(request)


def listen(http_port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, http_port))
    except OSError as error:
        raise BitFlowError(
            f"Cannot serve the page on port {http_port}: {error.strerror}. "
            "Stop the other `bitflow web`, or choose another number with --http-port."
        ) from error


def serve(app: web.Application, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    """Give `on_ready` the page's address once it answers, and serve until Ctrl-C."""
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
    web.run_app(app, sock=listener, print=lambda _: on_ready(address), shutdown_timeout=1)
