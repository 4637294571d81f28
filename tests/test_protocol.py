"""The reply parser and the request writer."""

import unicodedata
import zlib
from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflow_host.client.protocol import (
    Context,
    Info,
    Line,
    Noise,
    Output,
    Refusal,
    Sampling,
    Started,
    Token,
    format_choose,
    format_predict,
    format_request,
    parse_line,
    printable,
)
from bitflow_host.errors import BitFlowError

seeded = settings(derandomize=True, deadline=None, max_examples=200)
ids = st.integers(0, 0xFFFF)
FRAGMENTS = [
    b"T:",
    b"S:",
    b"O:",
    b"P:",
    b"C:",
    b"#",
    b".",
    b"e-",
    b"ERR:",
    b"INFO:",
    b"ms E",
    b"READY",
    b"free=",
    b" ",
    b",",
    b"%",
    b"1",
    b"9" * 5000,
]


def escaped(piece):
    return b"".join(b"%%%02X" % byte if byte < 32 or byte in b"%|" else bytes([byte]) for byte in piece)


@pytest.mark.parametrize(
    ("line", "parsed"),
    [
        (b"T:12 3ms E1", Token(12, 3, 1, None)),
        (b"T:12 3ms E1 ", Token(12, 3, 1, b"")),
        (b"T:12 3ms E1  cat%0a%7C", Token(12, 3, 1, b" cat\n|")),
        (b"T:12 3ms E1 READY", Token(12, 3, 1, b"READY")),
        (b"O:", Output(())),
        (b"free=26176", Started()),
        (b"ERR:bad \x1b[2J\xff", Refusal("bad \ufffd[2J\ufffd")),
        (
            "INFO:firmware=0.1.0 model=märchen checksum=90f611cf vocabulary=1024 free=5 kind=text".encode(),
            Info("0.1.0", "märchen", "90f611cf", 1024, 5, "text"),
        ),
    ],
)
def test_lines_of_the_protocol(line, parsed):
    assert parse_line(line) == parsed


@pytest.mark.parametrize(
    "line", [b"", b"T:12 3ms", b"T:-1 3ms E1", b"T:1 3ms E1 50%", b"T:1 3ms E1 a\rT:2", b"S:1,,2", b"O:1,", b"O:1\n"]
)
def test_damaged_lines_are_noise(line):
    assert parse_line(line) == Noise(line)


@seeded
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4)).map(b"".join))
def test_any_bytes_parse(line):
    assert isinstance(parse_line(line), Line)


@seeded
@given(ids, st.integers(0, 2**30), st.integers(0, 15), st.binary(max_size=32))
def test_a_token_line_gives_back_its_fields(id_, milliseconds, expert, piece):
    line = b"T:%d %dms E%d %s" % (id_, milliseconds, expert, escaped(piece))
    assert parse_line(line) == Token(id_, milliseconds, expert, piece)


@seeded
@given(st.lists(ids))
def test_id_lines_give_back_their_ids(values):
    listed = ",".join(map(str, values)).encode()
    assert (parse_line(b"S:" + listed), parse_line(b"O:" + listed)) == (Context(tuple(values)), Output(tuple(values)))


@seeded
@given(st.text(max_size=200))
def test_any_text_stays_one_field_of_one_line(text):
    request = format_request(text, 7, Sampling(seed=4294967295))
    check, _, line = request.removesuffix(b"\n").partition(b" ")
    head, *rest = line.split(b"|")
    assert check == b"#%08x" % zlib.crc32(line)
    assert min(head) >= 32
    assert unquote_to_bytes(head).decode() == "ASK:" + text
    assert rest == [b"7", b"seed=4294967295"]


def test_options_that_are_zero_are_sent():
    request = format_request([1, 2], 0, Sampling(0, 0.5, 0, 0), keep=True)
    assert request[10:] == b"GEN:1,2|0|temp=0|penalty=0.5|top_k=0|seed=0|keep=1\n"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Sampling(temperature=float("nan")), "temperature"),
        (lambda: Sampling(penalty=-1), "penalty"),
        (lambda: Sampling(top_k=1.5), "top-k"),
        (lambda: Sampling(seed=2**32), "seed"),
        (lambda: format_request("a", 1025, Sampling()), "token count"),
        (lambda: format_request([-1], 1, Sampling()), "id must"),
        (lambda: format_request("\udcff", 1, Sampling()), "Unicode"),
        (lambda: format_request("%" * 700, 1, Sampling()), "too long"),
        (lambda: format_predict("a", 0), "number of guesses"),
        (lambda: format_predict(None, 1), "must be text"),
        (lambda: format_choose("a", "blue"), "list"),
        (lambda: format_choose("a", []), "list"),
        (lambda: format_choose("a", ["b", " "]), "empty"),
        (lambda: format_choose("a", [1]), "must be text"),
    ],
)
def test_bad_requests_are_refused_by_cause(make, cause):
    with pytest.raises(BitFlowError, match=cause):
        make()


@seeded
@given(st.text(st.characters(max_codepoint=0x100)))
def test_printable_text_holds_no_control_codes(text):
    def without_controls(text):
        return [letter for letter in text if letter in "\n\t" or unicodedata.category(letter) != "Cc"]

    assert without_controls(printable(text)) == list(printable(text))
    assert list(printable(text).replace("\ufffd", "")) == without_controls(text)
