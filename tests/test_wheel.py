"""The wheel, installed outside the checkout and without torch."""

import subprocess
import sys
import venv
from pathlib import Path

from typer.main import get_command

from bitflow_host.cli import app
from bitflow_host.files import WEIGHTS_FOLDER

ROOT = Path(__file__).parent.parent


def test_a_clean_install_writes_a_story_and_a_hex(tmp_path):
    def run(*command, check=True):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
        assert (result.returncode == 0) == check, result.stderr
        return result

    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    run(scripts / "pip", "install", "--constraint", ROOT / "constraints.txt", *tmp_path.glob("*.whl"))
    run(scripts / "python", "-c", "import torch", check=False)

    story = run(scripts / "bitflow", "generate", "Once upon a time", "-n", "20", "--emulator")
    assert len(story.stdout.split()) > 10 and "emulated" in story.stderr
    run(scripts / "bitflow", "hex", "-o", "out.hex")
    is_the_ready_made_hex = (tmp_path / "out.hex").read_bytes() == (WEIGHTS_FOLDER / "stories.hex").read_bytes()
    assert is_the_ready_made_hex
    run(scripts / "bitflow", "web", "--export", "page")
    assert (tmp_path / "page" / "index.html").exists()
    assert "[train]" in run(scripts / "bitflow", "train", "text.txt", "-o", "run", check=False).stderr


def test_every_command_has_an_example():
    commands = get_command(app).commands
    assert {"train", "read", "predict", "choose", "run"} < set(commands)
    assert all(f"Example: bitflow {name}" in command.help for name, command in commands.items())
