"""The hex step."""

import io
import re
import struct
import subprocess
import sys
from dataclasses import replace

import capstone
import pytest
from intelhex import IntelHex
from micropython_microbit_fs import get_bundled_hex, get_files
from typer.testing import CliRunner

from bitflow_host.build.hexfile import build_hex
from bitflow_host.build.program import read_program
from bitflow_host.build.thumb import ENCODERS, FloatRegister, Register, branch_and_link
from bitflow_host.cli import app
from bitflow_host.errors import BitFlowError
from bitflow_host.files import WEIGHTS_FOLDER
from bitflow_host.model.shipped import load_model
from bitflow_host.model.weights import pack
from random_models import random_model
from raw_board import TINY, RawBoard

r1, r2, r3, r8 = map(Register, (1, 2, 3, 8))
s3, s4, s17 = map(FloatRegister, (3, 4, 17))
INSTRUCTIONS = [
    *((f"{name}_w", (r8, r2, 0xF000F000), {}, f"{name} r8, r2, #-0xfff1000") for name in ("and", "bic", "orr", "eor")),
    *((f"{name}_w", (r8, r2, r3), {"asr": 31}, f"{name} r8, r2, r3, asr #31") for name in ("add", "adc", "sub", "rsb")),
    *((f"{name}_w", (r8, [r2, 12]), {}, f"{name} r8, [r2, #0xc]") for name in ("ldr", "ldrsb", "ldrsh", "str")),
    *((f"{name}_w", (r8, [r2], 2), {}, f"{name} r8, [r2], #2") for name in ("ldrh", "ldrb", "strh", "strb")),
    *((name, (r8, r1, r2, r3), {}, f"{name} r8, r1, r2, r3") for name in ("mla", "mls", "smlad", "smmla")),
    *((name, (r8, r1, r2), {}, f"{name.removesuffix('_w')} r8, r1, r2") for name in ("mul_w", "smuad", "smulwb")),
    *((name, (r1, {r2, r8}), {}, f"{name} r1!, {{r2, r8}}") for name in ("ldm", "stm")),
    *((name, (r8, [s3, s4]), {}, f"{name}ia r8!, {{s3, s4}}") for name in ("vldm", "vstm")),
    *((name, ([s3, s4],), {}, f"{name} {{s3, s4}}") for name in ("vpush", "vpop")),
    ("ldm", (r1, {r2}), {}, "ldm r1!, {r2}"),
    ("ldr_w", (r8, [r2, r3]), {"lsl": 2}, "ldr r8, [r2, r3, lsl #2]"),
    ("sub_w", (r8, r8, 1), {"flags": True}, "subs r8, r8, #1"),
    ("mov_w", (r8, 1 << 29), {}, "mov r8, #0x20000000"),
    ("tst_w", (r8, 4), {}, "tst r8, #4"),
    ("cmp_w", (r8, r1), {}, "cmp r8, r1"),
    ("pkhbt", (r8, r1, r2), {"lsl": 16}, "pkhbt r8, r1, r2, lsl #0x10"),
    ("uxtb16", (r8, r1), {}, "uxtb16 r8, r1"),
    ("ssat", (r8, 30, r1), {}, "ssat r8, #0x1e, r1"),
    ("ubfx", (r8, r1, 23, 8), {}, "ubfx r8, r1, #0x17, #8"),
    ("sbfx", (r8, r1, 24, 8), {}, "sbfx r8, r1, #0x18, #8"),
    ("usat", (r8, 23, r1), {}, "usat r8, #0x17, r1"),
    ("pkhtb", (r8, r1, r2), {"asr": 16}, "pkhtb r8, r1, r2, asr #0x10"),
    ("sxtb16", (r8, r1, 8), {}, "sxtb16 r8, r1, ror #8"),
    ("vcvt_from_fixed", (s3, 29), {}, "vcvt.f32.s32 s3, s3, #0x1d"),
    ("vcvt_from_fixed", (s3, 0), {}, "vcvt.f32.s32 s3, s3"),
    ("vmov_to_pair", (s3, r1, r8), {}, "vmov s3, s4, r1, r8"),
    ("vmov_from_pair", (r1, r8, s3), {}, "vmov r1, r8, s3, s4"),
    *((name, (r8, r1, r2), {}, f"{name} r8, r1, r2") for name in ("smmul", "smmulr", "smulbb", "smulbt", "sadd16")),
    *((name, (r8, r1, r2, r3), {}, f"{name} r8, r1, r2, r3") for name in ("smlal", "smlawb", "smlawt")),
    ("blx", (r1,), {}, "blx r1"),
    ("mrs_psp", (r1,), {}, "mrs r1, psp"),
    ("vabs", (s3, s17), {}, "vabs.f32 s3, s17"),
    ("vcvtr", (s4, s17), {}, "vcvtr.s32.f32 s4, s17"),
    ("vmov_w", (s17, s4), {}, "vmov.f32 s17, s4"),
    ("vmov_w", (s17, 0.5), {}, "vmov.f32 s17, #5.000000e-01"),
]


def test_every_encoder_agrees_with_a_disassembler():
    disassembler = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    assert {name for name, *_ in INSTRUCTIONS} == set(ENCODERS)
    for name, operands, options, expected in INSTRUCTIONS:
        code = b"".join(halfword.to_bytes(2, "little") for halfword in ENCODERS[name](*operands, **options))
        (read,) = disassembler.disasm(code, 0)
        shown = f"{read.mnemonic.removesuffix('.w')} {read.op_str}"
        assert shown.replace("#0xf000f000", "#-0xfff1000") == expected


@pytest.mark.parametrize("distance", [-0x66000, -2, 4, 0x66002])
def test_a_call_between_kernels_agrees_with_a_disassembler(distance):
    disassembler = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    (read,) = disassembler.disasm(struct.pack("<2H", *branch_and_link(distance)), 0x68000)
    assert (read.mnemonic, read.op_str) == ("bl", f"#{0x68000 + distance:#x}")


def is_for_bluetooth(address):
    return 0x1000 <= address < 0x1C000 or 0x77000 <= address < 0x7E000


def test_micropython_itself_is_untouched_and_the_records_suit_daplink():
    text = build_hex(random_model(TINY))
    ours, official = (IntelHex(io.StringIO(each)).todict() for each in (text, get_bundled_hex(2).content))
    official.pop("start_addr")
    assert all(ours[address] == byte for address, byte in official.items() if not is_for_bluetooth(address))
    assert re.fullmatch(r"(:(0[0-9A-F]|10)[0-9A-F]+\n)+", text) and text.endswith(":00000001FF\n")


def test_a_program_of_5_kb_fits_beside_the_firmware_and_takes_the_servers_place():
    program = b"import bitflow\n" + b"# a comment\n" * 450 + b"print('done')\n"
    files = {file.name: file.content for file in get_files(build_hex(random_model(TINY), program))}
    assert files["main.py"] == program and "bitflow_server.py" not in files
    assert RawBoard(load_model("stories"), program).line() == b"done"
    with pytest.raises(BitFlowError, match="program is too large"):
        build_hex(random_model(TINY), b"#" * 17_000)


@pytest.mark.parametrize(
    "changes, cause",
    [({"width": 128, "dense_width": 500}, "bytes of flash"), ({"width": 64, "key_width": 200}, "more RAM")],
)
def test_an_oversized_model_is_refused_by_cause(changes, cause):
    with pytest.raises(BitFlowError, match=cause):
        build_hex(random_model(replace(TINY, **changes)))


@pytest.mark.parametrize(
    "source, cause",
    [
        (b"x = 1\nif x\n", "syntax error on line 2"),
        (b"x = 1\n\nprint(f'{x}')\n", "line 3.*f-strings"),
        (b"x = 1\nmatch x:\n    case 1: pass\n", "syntax error on line 2"),
        (b"print('caf\xe9')", "not UTF-8"),
        (b"#" * 30_000, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_program_is_refused_with_its_line(tmp_path, source, cause):
    (tmp_path / "main.py").write_bytes(source)
    with pytest.raises(BitFlowError, match=cause):
        read_program(tmp_path / "main.py")


def test_a_program_saved_on_windows_is_cleaned(tmp_path):
    (tmp_path / "main.py").write_bytes(b"\xef\xbb\xbfx = 1\r\nprint(x)\r\n")
    assert read_program(tmp_path / "main.py") == b"x = 1\nprint(x)\n"


def test_a_failure_is_one_line_and_leaves_the_old_file(tmp_path):
    old = (WEIGHTS_FOLDER / "stories.hex").read_bytes()
    (tmp_path / "out.hex").write_bytes(old)
    (tmp_path / "cut.bin").write_bytes((WEIGHTS_FOLDER / "stories.bin").read_bytes()[:5000])
    command = [sys.executable, "-m", "bitflow_host", "hex", "--model", "cut.bin", "-o", "out.hex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and re.fullmatch(r"error: .*cut short.*\n", result.stderr)
    assert (tmp_path / "out.hex").read_bytes() == old


def test_the_hex_is_named_after_the_model_and_replaces_no_other_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights.bin").write_bytes(pack(replace(random_model(TINY), name="../jokes")))
    assert CliRunner().invoke(app, ["hex", "--model", "weights.bin"]).exit_code == 0
    (written,) = tmp_path.glob("*.hex")
    assert written.name == "jokes.hex"
    written.write_text(":00000001FF\n")
    assert CliRunner().invoke(app, ["hex", "--model", "weights.bin"]).exit_code != 0
    assert written.read_text() == ":00000001FF\n"


def test_the_ready_made_hex_is_current():
    is_current = (WEIGHTS_FOLDER / "stories.hex").read_bytes() == build_hex(load_model("stories")).encode()
    assert is_current, "run `make hex`"
