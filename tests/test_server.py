"""The serial protocol, as the real firmware speaks it."""

import re
from dataclasses import replace
from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st
from micropython_microbit_fs import get_bundled_hex
from micropython_microbit_fs.hex_utils import load_hex

from bitflow_exporter.text.learn_vocabulary import learn_vocabulary
from bitflow_host.build.assembler import layout
from bitflow_host.build.fit import estimate_fit
from bitflow_host.model.weights import Template
from random_models import random_model, random_original
from raw_board import TINY, RawBoard, ids_in

TEXT = "The cat sat.\nThen 50% | of them\tran. Café naïve. Привет, мир! 床前明月光，疑是地上霜。 🙂🙂 שלום"
VOCABULARY = learn_vocabulary([TEXT] * 3, 150)
SPELT = learn_vocabulary(
    [TEXT + "".join(map(chr, range(0x4E00, 0x4F00)))] * 3, 200
)  # too many characters to keep whole
GOOD = "GEN:1,2,3|4|seed=1"


def boot(vocabulary, **changes):
    weights = random_model(replace(TINY, vocabulary_size=len(vocabulary)), vocabulary=vocabulary)
    return RawBoard(replace(weights, **changes))


@pytest.fixture(scope="module")
def board():
    return boot(VOCABULARY)


@pytest.fixture(scope="module")
def spelling_board():
    return boot(SPELT)


def escaped(text):
    return re.sub(r"[%|\x00-\x1f]", lambda match: f"%{ord(match[0]):02x}", text)


def untimed(lines):
    return [re.sub(rb"\d+ms", b"", line) for line in lines]


def test_info(board):
    line = board.request(" INFO ")[0].decode()
    fields = f"model=random checksum={board.weights.checksum} vocabulary={len(VOCABULARY)}"
    assert re.fullmatch(rf"INFO:firmware=[\d.]+ {fields} free=\d+", line)


@given(st.lists(st.sampled_from(TEXT.split(" ")) | st.text(TEXT + "丁七") | st.text(max_size=3), max_size=6))
def test_the_board_tokenises_as_the_trainer_does(board, spelling_board, words):
    text = " ".join(words).rstrip(" ")
    for each in (board, spelling_board):
        vocabulary = each.weights.vocabulary
        assert ids_in(each.request(f"ASK:{escaped(text)}|0")[0]) == [vocabulary.end, *vocabulary.encode(text)]


def test_ask_is_gen_with_each_tokens_bytes(board):
    seen = b""
    for seed in range(8):
        asked = board.request(f"ASK:The cat|60|seed={seed}|temp=9")
        by_ids = board.request(f"GEN:{','.join(map(str, VOCABULARY.encode('The cat')))}|60|temp=9|seed={seed}")
        assert (asked[0], asked[-1]) == (by_ids[0], by_ids[-1])
        written = ids_in(asked[-1])
        assert VOCABULARY.end not in written[:-1] and (len(written) == 60 or written[-1] == VOCABULARY.end)
        lines = zip(asked[1:-1], written, strict=True)
        text = b"".join(re.fullmatch(rb"T:%d \d+ms E[01] ([^|\x00-\x1f]*)" % token, line)[1] for line, token in lines)
        assert unquote_to_bytes(text).decode() == VOCABULARY.decode(written).decode(errors="ignore")
        seen += text
    assert all(escape in seen for escape in (b"%25", b"%7C", b"%0A"))


def test_keep_goes_on_as_though_everything_were_sent_again():
    board = boot(VOCABULARY, template=Template((VOCABULARY.end,), (VOCABULARY.prompt_end,)))
    assert board.request("GEN:1|2|keep=1")[0].startswith(b"ERR:keep")
    first = board.request("GEN:1,2|5|temp=0")
    assert board.request("GEN:999|2")[0].startswith(b"ERR:")
    more = board.request("GEN:|3|temp=0|keep=1")
    second = board.request("GEN:3,4|6|temp=0|keep=1")
    assert ids_in(more[0]) == ids_in(first[-1])[-1:]
    assert ids_in(second[0]) == [ids_in(more[-1])[-1], 3, 4, VOCABULARY.prompt_end]
    whole = ids_in(first[0])[1:] + ids_in(first[-1]) + ids_in(more[-1]) + [3, 4]
    assert board.request(f"GEN:{','.join(map(str, whole))}|6|temp=0")[-1] == second[-1]


def test_an_original_file_has_the_originals_defaults():
    board = RawBoard(random_original(0))
    lines = board.request("GEN:7|10|seed=1")
    assert lines[0] == b"S:7,148"
    assert lines[-1] == board.request("GEN:7|10|seed=1|temp=0.3|penalty=2")[-1]
    assert len(ids_in(board.request("GEN:7")[-1])) == 10
    assert board.request("ASK:hello") == [b"ERR:this model has no vocabulary: send ids"]


@pytest.mark.parametrize(
    "line, cause",
    [
        (f"GEN:{len(VOCABULARY)}", "ids"),
        ("GEN:-1", "ids"),
        ("GEN:1 2", "ids"),
        ("GEN:1.5", "ids"),
        ("GEN:4294967297", "ids"),
        ("GEN:1|-1", "token count"),
        ("GEN:1|2.5", "token count"),
        ("GEN:1|1025", "token count"),
        ("GEN:1|", "token count"),
        ("GEN:1|2|temp=nan", "temp"),
        ("GEN:1|2|temp=inf", "temp"),
        ("GEN:1|2|temp=.", "temp"),
        ("GEN:1|2|temp=-1", "temp"),
        ("GEN:1|2|penalty=1e99", "penalty"),
        ("GEN:1|2|top_k=1.5", "top_k"),
        ("GEN:1|2|seed=4294967296", "seed"),
        ("GEN:1|2|keep=2", "keep"),
        ("GEN:1|2|colour=red", "unknown option"),
        ("GEN:1|2" + "|" * 200, "unknown option"),
        ("GEN:1|2" + "|" * 2000, "longer"),
        ("GEN:1|2|sum=5", "sum"),
        (b"ASK:\xff", "UTF-8"),
        ("ASK:%FE", "UTF-8"),
        ("ASK:%c3", "UTF-8"),
        ("ASK:100%", "percent"),
        ("ASK:%+1", "percent"),
        ("ASK:a\x01", "percent"),
        ("ASK:" + "a" * 2045, "longer"),
        ("GEN:" + "1," * 5000, "longer"),
        (" " * 2100 + "INFO", "longer"),
        ("hello", "unknown request"),
        ("#", "check"),
        ("#00000000 GEN:1|2", "check"),
        ("PREDICT:a|65", "guesses"),
        ("PREDICT:%c3", "UTF-8"),
        ("CHOOSE:a", "no labels"),
        ("CHOOSE:a|b||c", "option"),
        ("CHOOSE:a|b|%", "percent"),
        ("CHOOSE:a" + "|b" * 101, "options"),
        ("REPLY:a|1|seed=-1", "seed"),
        ("INFO|1", "unknown request"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_wrong_request_gets_one_error(board, line, cause):
    (error,) = board.request(line)
    assert error.startswith(b"ERR:") and cause.encode() in error
    assert board.is_silent(0.02)
    assert len(board.request(GOOD)) == 6


PARTS = [
    b"GEN:",
    b"ASK:",
    b"INFO",
    b"|",
    b"=",
    b",",
    b"%",
    b" ",
    b"1",
    b"7",
    b"-",
    b"e",
    b".",
    b"temp=",
    b"keep=",
    b"seed=",
]


@given(
    st.sampled_from([*PARTS[:4], b"REPLY:", b"CHOOSE:", b"#"]),
    st.lists(st.sampled_from(PARTS) | st.binary(max_size=3), max_size=9),
)
def test_any_line_gets_one_reply_and_the_board_goes_on(board, verb, parts):
    line = verb + b"".join(parts).translate(None, b"\r\n\x03\x18")
    first, *rest = board.request(line)
    assert rest[-1].startswith(b"O:") if first.startswith(b"S:") else first.startswith((b"ERR:", b"INFO:", b"C:"))
    assert board.request("GEN:5|0") == [b"S:%d,5" % VOCABULARY.end, b"O:"]


def test_line_endings_spaces_and_slow_typing(board):
    expected = untimed(board.request(GOOD))
    for ending in (b"\r", b"\r\n", b"\n\r", b"\n\n \n"):
        assert untimed(board.request(GOOD, ending)) == expected
    assert untimed(board.request("  GEN: 1 , 2,,3, | 4 | seed = 1 ")) == expected
    assert untimed(board.request(f"{GOOD}|sum={sum(b'GEN:1,2,3')}")) == expected
    for byte in GOOD.encode():
        board.port.write(bytes([byte]))
        assert board.is_silent(0.03)
    assert untimed(board.request("")) == expected


@pytest.mark.parametrize("prompt", ["ASK:" + "a" * 2042, "ASK:" + "%0A" * 680, "GEN:" + "1," * 1021], ids=len)
def test_the_longest_request_arrives_whole(board, prompt):
    expected = prompt.count("1") or len(VOCABULARY.encode(unquote_to_bytes(prompt[4:]).decode()))
    assert len(ids_in(board.request(prompt + "|1")[0])) == 1 + expected


def test_the_fullest_heap_still_takes_the_longest_requests():
    models = (random_model(replace(TINY, width=64, key_width=keys), bits=4) for keys in range(100, 0, -2))
    models = (replace(model, allowed_words=None) for model in models)  # format 1 may take the most heap
    board = RawBoard(next(model for model in models if not estimate_fit(model).problem))
    longest = ["GEN:" + "1," * 1019, "ASK:%0A" + "x" * 2036, "REPLY:" + "é" * 1018]
    options = "".join(f"|option number {number:03}" for number in range(100))
    assert board.request(f"CHOOSE:a{options}\n\x18") == [b"ERR:cancelled"]
    assert board.request("CHOOSE:a" + "".join(f"|{number}" for number in range(100)))[0].startswith(b"C:")
    for prompt in longest * 2:
        assert board.request(prompt + "|1024\n\x18")[-1] == b"O:"
    assert board.request("CHOOSE:a|b") == [b"C:1 b"]


def test_requests_sent_together_are_answered_in_turn(board):
    expected = untimed(board.request(GOOD))
    board.port.write(f"{GOOD}\n".encode() * 20)
    assert [untimed(board.reply()) for _ in range(20)] == [expected] * 20


def test_cancel_ends_a_reply_and_drops_half_a_request(board):
    board.port.write(b"GEN:1|1024|temp=0\n")
    before = [board.line() for _ in range(4)]
    board.port.write(b"GEN:9\x18")
    lines = before + board.reply()
    assert 3 <= len(ids_in(lines[-1])) == len(lines) - 2 < 20
    assert board.is_silent()
    assert board.request("GEN:2\x18GEN:3|0")[0].endswith(b",3")


def test_cancel_ends_a_long_prompt(board):
    board.port.write(b"GEN:" + b"1," * 1000 + b"|5\n\x18")
    assert board.reply()[1:] == [b"O:"]
    assert board.request("GEN:|1|keep=1")[0].startswith(b"ERR:keep")


def test_the_heap_is_flat(board):
    board.request("GEN:1|200|temp=0")
    free = []
    for seed in range(25):
        board.request(f"ASK:The cat|20|keep=1|seed={seed}")
        free.append(board.free_heap())
    # The collector is conservative, so a stale word on the stack can hold a few blocks at any one reading.
    assert max(free[:5]) - max(free[-5:]) <= 64


def flip(address):
    return lambda machine: machine.write_memory(address, bytes([machine.read_memory(address, 1)[0] ^ 0x80]))


def leave_as_bluetooth_does(machine):
    """It sends nothing below MicroPython or above the file system, so the official bytes stay there."""
    official = load_hex(get_bundled_hex(2).content)
    for start, end in ((layout().LOW_START, layout().LOW_END), (layout().BOOT_START, layout().BOOT_END)):
        machine.write_memory(start, bytes(official[address] for address in range(start, end)))
    machine.reset()


@pytest.mark.parametrize(
    "damage",
    [
        flip(layout().KERNELS_START),
        flip(layout().LOW_END - 1),
        flip(layout().HIGH_START + 999),
        lambda machine: machine.write_memory(layout().HIGH_START, b"\xff" * 0x5000),
        leave_as_bluetooth_does,
    ],
    ids=["a kernel", "low flash", "a weight", "erased", "flashed over Bluetooth"],
)
def test_damaged_weights_are_reported_and_never_run(damage):
    board = RawBoard(random_model(TINY), damage=damage)
    assert board.greeting.startswith(b"ERR:") and b"USB cable" in board.greeting
    assert board.request(GOOD) == board.request("INFO") == [board.greeting]
    pictures = set()
    for _ in range(4):
        board.machine.run(0.3)
        pictures.add(str(board.machine.leds()))
    assert len(pictures) > 2  # it scrolls the same words


def test_ctrl_c_reaches_the_repl():
    board = boot(VOCABULARY)
    board.port.write(b"\x03")
    assert b"KeyboardInterrupt" in board.port.read_until(b">>> ")
