"""A static host that knows nothing about the site: it compresses nothing, and gives only the page's own file types."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePath
from queue import Queue
from threading import Thread

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
SIGN_IN = b"<h1>Sign in to your school's network</h1>"


class Host(ThreadingHTTPServer):
    """`folders` has each site's files by its path. While `state` is "filtered", every answer is a sign-in page."""

    request_queue_size = 100

    def __init__(self, folders):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folders, self.asked, self.state = folders, [], "up"
        self.posted = Queue()
        self.origin = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, *_):
        """A browser may hang up at any time."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, path = self.server, self.path.partition("?")[0]
        folder = next((folder for folder in host.folders if path.startswith(folder)), "")
        name = path.removeprefix(folder) or "index.html"
        host.asked.append(name)
        content = host.folders.get(folder, {}).get(name)
        if host.state == "filtered":
            name, content = "index.html", SIGN_IN
        if host.state != "down":
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Type", _TYPES.get(PurePath(name).suffix, "application/octet-stream"))
            self.end_headers()
            self.wfile.write(content or b"")

    def do_POST(self):
        self.server.posted.put(
            (PurePath(self.path).name, self.rfile.read(int(self.headers["Content-Length"])).decode())
        )
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def hosting(folders):
    with Host(folders) as host:
        Thread(target=host.serve_forever, args=[0.01], daemon=True).start()
        yield host
        host.shutdown()
