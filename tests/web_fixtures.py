"""A browser, a page that must log no fault, and an exported site. A test file names this in `pytest_plugins`."""

import pytest

from bitflow_host.web.libraries import library_files
from bitflow_host.web.site import site_files
from faulty_port import CHAT_MODEL, STORY_MODEL
from web_browser import CHROMEBOOK, chromium
from web_host import hosting


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context(viewport=CHROMEBOOK, service_workers="block") as context:
        context.on("weberror", lambda fault: faults.append(fault.error))
        # This catches anything that the page tries to load from elsewhere, too.
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield context.new_page()
    assert not faults


@pytest.fixture(scope="session")
def exported():
    """The address of an export, in a subfolder of a plain file server. `../plain/` is one that was made with no npm."""
    models = {"bitflow-random.hex": STORY_MODEL, "bitflow-chat.hex": CHAT_MODEL}
    folders = {
        "/class/7b/": site_files(models, library_files()),
        "/class/plain/": site_files({"bitflow-chat.hex": CHAT_MODEL}, {}),
    }
    with hosting(folders) as host:
        yield f"{host.origin}/class/7b/"
