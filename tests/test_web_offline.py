"""What a browser keeps: one whole version of each site, and each site's own desks."""

import re
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bitflow_host.web.folders import PAGE_FOLDER
from bitflow_host.web.libraries import library_files
from bitflow_host.web.site import site_files
from bitflow_host.web.trainer import RUNTIME_FOLDER
from bitflow_host.web.trainer_runtime import gzipped
from faulty_port import STORY_MODEL
from page_steps import SLOW
from web_browser import WebUsbStandIn, check_accessibility, chromium_program
from web_host import SIGN_IN, hosting
from web_mock_board import MockBoard

pytest_plugins = ["web_fixtures"]

KEEP_WHOLE = "import('./school/offline-copy.js').then(({ keepWhole }) => keepWhole())"
VERSIONS = """async () => {
    const [{ site }, { download }] = await Promise.all([import("./site.js"), import("./trainer/download.js")]);
    const trainer = new TextDecoder().decode(await download(site.trainer.downloads.runtime, true));
    const hex = await (await fetch(site.models[0].file)).text();
    return [(await import("./libraries/mark.js")).default, trainer, hex.length > 1e6];
}"""
UPDATE = """async () => {
    const registration = await navigator.serviceWorker.ready;
    await registration.update();
    const worker = registration.installing ?? registration.waiting;
    while (worker?.state === "installing") await new Promise((wake) => worker.addEventListener("statechange", wake));
    return worker?.state;
}"""
# As release 0.4.0 left a browser.
OLD_VISIT = """async () => {
    await caches.open(`bitflow trainer ${location.pathname}`);
    const opening = indexedDB.open("bitflow", 1);
    opening.onupgradeneeded = () => {
        opening.result.createObjectStore("desks").put(1700000000000, "1-2");
        const things = opening.result.createObjectStore("things");
        things.put({ name: "Mine", text: "print('Zoë')" }, ["1-2", "draft"]);
        things.put([{ name: "Old", bytes: "\\xff", time: 1 }], ["1-2", "programs"]);
    };
    await new Promise((resolve) => { opening.onsuccess = resolve; });
    await navigator.serviceWorker.register("offline.js");
    await navigator.serviceWorker.ready;
    await (await caches.open(`bitflow page ${location.pathname}`)).add("./");
}"""
OLD_SITE = {
    "index.html": b"<title>0.4.0</title>",
    "offline.js": (Path(__file__).parent / "fixtures" / "offline-0.4.0.js").read_bytes(),
}


@cache
def release(mark):
    """A site whose script and trainer say which it is. Nothing here starts a trainer."""
    libraries = {name: data for name, data in library_files().items() if not name.startswith(RUNTIME_FOLDER)}
    libraries["libraries/mark.js"] = f"export default '{mark}';".encode()
    libraries[f"{RUNTIME_FOLDER}runtime"] = gzipped(mark.encode())
    return site_files({"bitflow-random.hex": STORY_MODEL}, libraries)


@pytest.fixture
def context(browser):
    with browser.new_context() as context:
        yield context


def visit(context, address):
    (page := context.new_page()).goto(address)
    expect(page.locator("#app:visible, #arrival:visible")).to_be_visible()
    return page


def wait_until_not(page, promise):
    assert any(not page.evaluate(promise) or page.wait_for_timeout(100) for _ in range(600))


def test_a_version_is_kept_whole_until_the_next_one_is(context):
    with hosting({"/a/": release("one")}) as host:
        page = visit(context, address := f"{host.origin}/a/")
        assert not [name for name in host.asked if name.startswith("downloads/")]
        assert page.evaluate(KEEP_WHOLE)
        for host.state in ("filtered", "down"):
            page.close()
            page = visit(context, address + "?from=classroom")
            assert page.evaluate(VERSIONS) == ["one", "one", True]

        # The filter lets the new version through, apart from its trainer.
        blocked = {name: SIGN_IN for name in release("two") if name.startswith("downloads/runtime")}
        host.state, host.folders["/a/"] = "up", release("two") | blocked
        assert page.evaluate(UPDATE) in ("redundant", None)
        page.reload()
        assert page.evaluate(VERSIONS) == ["one", "one", True]

        other = visit(context, address)
        host.folders["/a/"] = release("two")
        assert page.evaluate(UPDATE) == "installed"
        host.state = "down"
        assert page.evaluate(VERSIONS) == ["one", "one", True]
        with page.expect_navigation(), other.expect_navigation():
            page.click("#update")
        assert page.evaluate(VERSIONS) == other.evaluate(VERSIONS) == ["two", "two", True]
        kept = page.evaluate("caches.open('bitflow offline /a/').then((cache) => cache.keys()).then((k) => k.length)")
        assert kept == len([name for name in release("two") if not re.search(r"^offline\.js|dictionary-(?!en)", name)])

        # An export with no libraries has no Workbox, and must not stay hidden behind the copy.
        host.state, host.folders["/a/"] = "up", site_files({"bitflow-random.hex": STORY_MODEL}, {})
        with page.expect_navigation():
            page.evaluate("void navigator.serviceWorker.ready.then((registration) => registration.update())")
        assert not page.evaluate("import('./site.js').then(({ site }) => site.hasLibraries)")
        wait_until_not(page, "navigator.serviceWorker.getRegistration().then(Boolean)")


def test_two_sites_of_release_0_4_0_keep_their_desks_and_are_then_apart(context):
    desks = """async () => {
        const { listDesks, readDesk } = await import("./storage.js");
        const all = await Promise.all((await listDesks()).map(({ id }) => readDesk(id)));
        return all.filter((desk) => desk.has("programs")).map(Object.fromEntries);
    }"""
    clear = "import('./storage.js').then(({ clearDesks }) => clearDesks())"
    with hosting({"/a/": OLD_SITE, "/b/": OLD_SITE}) as host:
        page = context.new_page()
        for folder in host.folders:
            page.goto(host.origin + folder)
            page.evaluate(OLD_VISIT)
        page.close()

        host.folders = dict.fromkeys(["/a/", "/b/", "/c/"], release("one"))
        for folder in ("/a/", "/b/"):
            host.state = "up"
            page = visit(context, host.origin + folder)
            (desk,) = page.evaluate(desks)
            assert (desk["draft"]["text"], desk["programs"][0]["bytes"]) == ("print('Zoë')", "\xff")
            wait_until_not(page, f"caches.has('bitflow trainer {folder}')")
            host.state = "down"
            page.evaluate(clear)
            page.reload()
            assert page.evaluate(VERSIONS) == ["one", "one", True]
            assert not page.evaluate(desks)

        host.state = "up"
        assert not visit(context, f"{host.origin}/c/").evaluate(desks)  # so the shared ones have gone too


def test_check_this_computer_tries_each_thing_and_names_what_is_wrong(context, exported):
    WebUsbStandIn(page := context.new_page(), MockBoard("text"))
    page.goto(exported)
    page.click("#check")
    page.click("#check-board button")
    expect(page.locator("#check-dialog [data-outcome=good]")).to_have_count(3, timeout=SLOW)
    expect(page.locator("#check-storage[data-outcome=caution]")).to_contain_text("may delete it")
    expect(page.locator("#check-board")).to_contain_text("with one click")
    check_accessibility(page)

    page = context.new_page()
    page.add_init_script(
        "delete Intl.Segmenter; indexedDB.open = () => { throw new DOMException('', 'SecurityError') }"
    )
    page.goto(exported)
    expect(page.locator(".announcement")).to_contain_text("too old")
    page.click("#check")
    expect(page.locator("#check-storage[data-outcome=bad]")).to_contain_text("CookiesAllowedForUrls")
    expect(page.locator("#check-trainer[data-outcome=bad]")).to_contain_text("too old")


def test_a_desk_with_a_model_is_read_back_from_a_profile_on_disk(browser, tmp_path):
    """Chromium keeps a large value in a file of its own, which a private window such as the other tests' does not."""
    store_as_0_4_0 = """async () => {
        const weights = Array.from({ length: 40_000 }, (_, at) => (at * 2654435761 % 2 ** 32).toString(36)).join("");
        const opening = indexedDB.open("bitflow", 1);
        opening.onupgradeneeded = () => {
            opening.result.createObjectStore("desks").put(1, "old");
            opening.result.createObjectStore("things").put({ weights }, ["old", "model"]);
        };
        await new Promise((resolve) => { opening.onsuccess = resolve; });
        return weights;
    }"""
    read = "import('./storage.js').then(({ readDesk }) => readDesk('old')).then((desk) => desk.get('model').weights)"
    site = {name: (PAGE_FOLDER / name).read_bytes() for name in ("storage.js", "own-name.js")}
    on_disk = browser.browser_type.launch_persistent_context(tmp_path, executable_path=chromium_program())
    with hosting({"/": site | {"index.html": b""}}) as host, on_disk as context:
        (page := context.new_page()).goto(host.origin)
        weights = page.evaluate(store_as_0_4_0)
        for _ in ("as it is migrated", "from the site's own database"):
            page.reload()
            assert page.evaluate(read) == weights
