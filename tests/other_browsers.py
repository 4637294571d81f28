"""`make browsers`: Firefox and WebKit each train a model, and download its hex with and without a network."""

import glob
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from bitflow_host.client import Board
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.web.libraries import library_files
from bitflow_host.web.site import site_files
from faulty_port import STORY_MODEL
from web_host import hosting

PUPIL = {
    # Hidden, since drawing with no graphics card would take more of the processor than training does.
    "index.html": b'<iframe style="visibility: hidden"></iframe><script type="module" src="pupil.js"></script>',
    "pupil.js": Path(__file__).with_suffix(".js").read_bytes(),
}
COMMANDS = {
    "firefox": ["firefox-esr", "--headless", "--no-remote"],
    "webkit": ["xvfb-run", "--auto-servernum", *glob.glob("/usr/lib/*/webkit2gtk-4.*/MiniBrowser")[-1:]],
}
LONGEST_STEP_SECONDS = 240


@pytest.mark.parametrize("name", COMMANDS)
def test_a_model_is_trained_and_downloaded_and_then_needs_no_network(name, tmp_path, monkeypatch):
    with hosting({"/site/": site_files({"random.hex": STORY_MODEL}, library_files()), "/pupil/": PUPIL}) as host:
        for variable in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            monkeypatch.setenv(variable, str(tmp_path))
        monkeypatch.setenv("WEBKIT_DISABLE_COMPOSITING_MODE", "1")
        browser = psutil.Popen([*COMMANDS[name], f"{host.origin}/pupil/"], stderr=subprocess.DEVNULL)

        def heard(step):
            said, content = host.posted.get(timeout=LONGEST_STEP_SECONDS)
            assert said == step, content
            return content

        try:
            hex_text = heard("trained")
            heard("whole")
            host.state = "down"
            assert heard("offline") == hex_text
        finally:
            for process in [*browser.children(recursive=True), browser]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    with Board(EmulatedSerial(Microbit(hex_text))) as board:
        assert board.info().model == "jokes"
        assert board.predict("What do you", 1)[0][0] == " call"
