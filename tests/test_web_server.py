"""`bitflow web` without a browser: the export, who may use the bridge, and how it treats the board."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import WSServerHandshakeError
from aiohttp.test_utils import TestClient, TestServer
from typer.testing import CliRunner

from bitflow_host.cli import app
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import shipped_models
from bitflow_host.model.weights import pack
from bitflow_host.web.lines import EmulatedLine, SerialLine
from bitflow_host.web.server import listen, make_app
from faulty_port import CHAT_MODEL, STORY_MODEL, FaultyPort, hex_of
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


def test_export_writes_each_model_and_replaces_only_its_own_files(tmp_path):
    model = replace(CHAT_MODEL, name="../up")
    (tmp_path / "model.bin").write_bytes(pack(model))
    site = tmp_path / "site"
    web("--export", site, "--model", tmp_path / "model.bin")

    manifest = json.loads((site / "bitflow.json").read_text())
    own, *shipped = manifest["models"]
    assert manifest["bridge"] is None
    assert own["answers"] and (site / own["file"]).read_text() == hex_of(model)
    assert {entry["file"] for entry in shipped} == {f"bitflow-{name}.hex" for name in shipped_models()}
    assert {path.name for path in site.glob("*.hex")} == {entry["file"] for entry in manifest["models"]}

    page = (site / "index.html").read_text()
    (site / "index.html").write_text("out of date")
    web("--export", site)
    assert (site / "index.html").read_text() == page

    (tmp_path / "index.html").write_text("the school's home page")
    with pytest.raises(BitFlowError, match="not an earlier export"):
        web("--export", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"index.html", "model.bin", "site"}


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
            arrived += await socket.receive_bytes()
        assert line.board.priced

    visit(line, scenario)
