"""`bitflow web` without a browser: the export, who may use the bridge, and how it treats the board."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest
from aiohttp import WSServerHandshakeError
from aiohttp.test_utils import TestClient, TestServer
from typer.testing import CliRunner

from bitflow_host.cli import app
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import shipped_models
from bitflow_host.model.weights import Template, pack
from bitflow_host.web.export import export_site
from bitflow_host.web.lines import EmulatedLine, SerialLine
from bitflow_host.web.server import listen, make_app
from faulty_port import CHAT_MODEL, STORY_MODEL, VOCABULARY, FaultyPort, hex_of
from random_models import random_original


def web(*arguments):
    return CliRunner().invoke(app, ["web", *map(str, arguments)], catch_exceptions=False)


def visit(line, scenario):
    async def serve():
        async with asyncio.timeout(60), TestClient(TestServer(make_app({"index.html": b"page"}, line))) as browser:
            await scenario(browser)

    asyncio.run(serve())


async def open_bridge(browser):
    socket = await browser.ws_connect("/bridge", origin=f"http://127.0.0.1:{browser.port}")
    return socket, (await socket.receive_json())["error"]


@pytest.fixture(autouse=True)
def no_npm(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr("shutil.which", lambda _: None)


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_export_writes_each_model_and_leaves_none_behind(tmp_path):
    models = [replace(CHAT_MODEL, name="../up"), replace(STORY_MODEL, template=Template((), (VOCABULARY.prompt_end,)))]
    for number, model in enumerate(models):
        (tmp_path / f"{number}.bin").write_bytes(pack(model))
    site = tmp_path / "site"
    said = web("--export", site, *(f"--model={tmp_path}/{number}.bin" for number in (0, 1, 0))).stderr
    assert "can repeat its text" in said and "Install Node.js" in said

    manifest = json.loads((site / "bitflow.json").read_text())
    chat, story, *shipped = manifest["models"]
    assert (chat["kind"], story["kind"], manifest["bridge"], manifest["hasLibraries"]) == ("chat", "text", None, False)
    assert [(site / entry["file"]).read_text() for entry in (chat, story)] == [hex_of(model) for model in models]
    assert {entry["file"] for entry in shipped} == {f"bitflow-{name}.hex" for name in shipped_models()}
    assert str(tmp_path) not in json.dumps(manifest)

    page = (site / "index.html").read_text()
    (site / "index.html").write_text("out of date")
    theirs = {"notes.txt", "bitflow-mine.hex", "code/mine.js"}
    for name in theirs:
        (site / name).write_text("theirs")
    assert "can repeat" not in web("--export", site).stderr
    assert (site / "index.html").read_text() == page
    assert names_in(site) == {
        "bitflow.json",
        *json.loads((site / "bitflow.json").read_text())["exportedFiles"],
        *theirs,
    }
    assert not [name for name in names_in(site) for model in models if model.checksum in name]


def site_of(*names):
    return {"bitflow.json": json.dumps({"exportedFiles": names}).encode(), **dict.fromkeys(names, b"ours")}


def test_export_touches_nobody_elses_files(tmp_path):
    site = tmp_path / "site"
    export_site(site, site_of("index.html", "old/a.js"))
    (site / "new.js").write_text("theirs")
    with pytest.raises(BitFlowError, match=r"new\.js, which the earlier export did not write"):
        export_site(site, site_of("index.html", "new.js"))
    assert names_in(site) == {"bitflow.json", "index.html", "old/a.js", "new.js"}

    (tmp_path / "essay.txt").write_text("theirs")
    listed = ["old/a.js", "index.html", "../essay.txt", str(tmp_path / "essay.txt")]
    (site / "bitflow.json").write_text(json.dumps({"exportedFiles": listed}))
    export_site(site, site_of("index.html"))
    assert (tmp_path / "essay.txt").exists() and not (site / "old").exists()

    for content in ('{"models": []}', "[1]", "notes"):
        (site / "bitflow.json").write_text(content)
        with pytest.raises(BitFlowError, match="not an earlier export"):
            export_site(site, site_of("index.html"))
    with pytest.raises(BitFlowError, match="is a file"):
        export_site(tmp_path / "essay.txt", site_of("index.html"))


def test_export_clears_up_after_release_0_2_0(tmp_path):
    manifest = {"bridge": None, "defaultProgram": "", "findLogging": "", "models": [{"file": "bitflow-chat.hex"}]}
    (tmp_path / "bitflow.json").write_text(json.dumps(manifest))
    for name in ("index.html", "model.js", "bitflow-chat.hex", "bitflow-diary-0123abcd.hex", "game.hex", "quiz.js"):
        (tmp_path / name).write_text("old")
    export_site(tmp_path, site_of("index.html"))
    assert names_in(tmp_path) == {"bitflow.json", "index.html", "game.hex", "quiz.js"}


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (Path(__file__).parent.parent / "package-lock.json").read_text()


def test_bad_options_are_refused_before_serving(tmp_path, monkeypatch):
    (tmp_path / "original.bin").write_bytes(pack(random_original(1)))
    with pytest.raises(BitFlowError, match="no vocabulary"):
        web("--emulator", "--model", tmp_path / "original.bin")
    with pytest.raises(BitFlowError, match="only one"):
        web("--emulator", "--export", tmp_path)
    with pytest.raises(BitFlowError, match="no port"):
        web("--http-port", 0, "--port", tmp_path / "missing")
    with listen(0) as taken, pytest.raises(BitFlowError, match="--http-port"):
        assert taken.getsockname()[0] == "127.0.0.1"
        web("--emulator", "--http-port", taken.getsockname()[1])
    monkeypatch.setattr("bitflow_host.client.board.open_port", lambda _: FaultyPort())
    with pytest.raises(BitFlowError, match="bitflow flash"):
        web("--http-port", 0, "--model", "stories")


def test_only_the_servers_own_page_reaches_the_bridge():
    async def scenario(browser):
        own = f"127.0.0.1:{browser.port}"
        for host, origin in [
            (own, None),
            (own, "null"),
            (own, "https://other.example"),
            (own, f"http://127.0.0.1:{browser.port + 1}"),
            (f"rebound.example:{browser.port}", f"http://rebound.example:{browser.port}"),
            ("localhost.other.example", "http://localhost.other.example"),
        ]:
            with pytest.raises(WSServerHandshakeError, match="403"):
                await browser.ws_connect("/bridge", origin=origin, headers={"Host": host})
        assert (await browser.get("/", headers={"Host": "rebound.example"})).status == 403
        assert (await browser.get("/..%2Fserver.py")).status == 404
        page = await browser.get("/", headers={"Host": f"localhost:{browser.port}"})
        assert await page.text() == "page"
        assert page.headers["Content-Security-Policy"] == "frame-ancestors 'none'"
        assert (await open_bridge(browser))[1] is None

    visit(SerialLine("loop://"), scenario)


def test_a_serial_port_carries_every_byte_and_is_freed_when_lost():
    line = SerialLine("loop://")

    async def scenario(browser):
        socket, _ = await open_bridge(browser)
        await socket.send_bytes(bytes(range(256)))
        echo = b""
        while len(echo) < 256:
            echo += await socket.receive_bytes()
        assert echo == bytes(range(256))
        assert "Another page" in (await open_bridge(browser))[1]

        line._port.close()
        assert "unplugged" in (await socket.receive_json())["error"]
        socket, error = await open_bridge(browser)
        assert error is None
        await socket.send_str("faster")
        assert "does not understand" in (await socket.receive_json())["error"]

    visit(line, scenario)


def test_an_emulated_board_runs_only_when_asked_and_is_priced_when_timed():
    line = EmulatedLine(hex_of(STORY_MODEL))

    async def scenario(browser):
        socket, _ = await open_bridge(browser)
        cycles = line.board.cycles
        await socket.send_bytes(b"INFO\n")
        await asyncio.sleep(0.2)
        assert line.board.cycles == cycles

        await socket.send_str("timed")
        arrived = b""
        while b"model=random" not in arrived:
            message = await socket.receive()
            arrived += message.data if isinstance(message.data, bytes) else b""
        assert line.board.priced

    visit(line, scenario)
