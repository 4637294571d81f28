"""The site with the shipped models, and one page of it for a file of tests to share."""

import pytest

from bitflow_host.web.libraries import library_files
from bitflow_host.web.site import offered_models, site_files
from web_browser import CHROMEBOOK
from web_host import hosting


@pytest.fixture(scope="session")
def files():
    return site_files(offered_models([]), library_files())


@pytest.fixture(scope="module")
def workshop(browser, files):
    """A page that must have no fault, send nothing, and fetch nothing from elsewhere."""
    with hosting({"/a-fork/": files}) as host, browser.new_context(viewport=CHROMEBOOK) as context:
        page, faults, requests, address = context.new_page(), [], [], f"{host.origin}/a-fork/"
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("request", lambda request: requests.append(request))
        page.goto(address)
        yield page
    assert not faults
    fetched = {request.url.partition("?")[0] for request in requests if not request.url.startswith("blob:")}
    assert {url.removeprefix(address) or "index.html" for url in fetched} <= set(files)
    assert {request.method for request in requests} == {"GET"}
