"""A browser, a page that must log no fault, and an exported site. A test file names this in `pytest_plugins`."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from bitflow_host.web.export import export_site
from bitflow_host.web.libraries import library_files
from bitflow_host.web.site import site_files
from faulty_port import CHAT_MODEL, STORY_MODEL
from web_browser import CHROMEBOOK, chromium


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context(viewport=CHROMEBOOK) as context:
        context.on("weberror", lambda fault: faults.append(fault.error))
        # This catches anything that the page tries to load from elsewhere, too.
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield context.new_page()
    assert not faults


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The address of an export, in a subfolder of a plain file server. `../plain/` is one that was made with no npm."""
    root = tmp_path_factory.mktemp("host")
    models = {"bitflow-random.hex": STORY_MODEL, "bitflow-chat.hex": CHAT_MODEL}
    export_site(root / "class" / "7b", site_files(models, library_files()))
    export_site(root / "class" / "plain", site_files({"bitflow-chat.hex": CHAT_MODEL}, {}))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=root)) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/class/7b/"
        server.shutdown()
