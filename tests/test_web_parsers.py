"""What the page packs and parses agrees with Python, and with the replies that the client's tests also read."""

import ast
import json
import re

from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from bitflow_host.client import Sampling, protocol
from record_replies import PATH
from web_browser import WebSerialStandIn, replies, say, set_sampling
from web_mock_board import MockBoard

pytest_plugins = ["web_fixtures"]


class Playback(MockBoard):
    """Gives an entry's reply to that entry's very request. Only a model of labels answers another."""

    def play(self, entry):
        self.kind = entry["kind"]
        self.script = {
            protocol.INFO_REQUEST[:-1]: entry["info"],
            entry["request"].encode("latin-1")[:-1]: entry["reply"],
        }

    def reply_to(self, request):
        if b" ASK:" in request and self.kind == "labels":
            return super().reply_to(request)
        return self.script.get(request, "").encode("latin-1").splitlines(keepends=True)


def test_recorded_replies_read_as_they_do_in_python(page, exported):
    entries = json.loads(PATH.read_text())
    # The page sends no other requests, and asks a model of labels to write only when no label fits.
    sent = [
        entry for entry in entries if (entry["call"], entry["kind"] == "labels") in (("ask", False), ("choose", True))
    ]
    assert {(entry["kind"], entry.get("error")) for entry in sent} >= {
        ("text", "lost"),
        ("chat", None),
        ("labels", None),
    }
    WebSerialStandIn(page, board := Playback(None))
    page.goto(exported + "#talk")
    for entry in sent:
        arguments, error = entry["arguments"], entry.get("error")
        board.play(entry)
        if entry["call"] == "ask":
            set_sampling(page, tokens=arguments["tokens"], seed=arguments["seed"])
        status = say(page, arguments["text"])

        if error:
            assert re.search("were lost|fell silent", status), entry["name"]
        elif entry["call"] == "choose":
            label, confidence = entry["result"]
            shown = f"{label} {confidence:.0%} sure" if label else "Please tell a grown-up."
            expect(page.locator(".answer").last).to_have_text(shown)
        else:
            assert replies(page) == [re.sub("[\x07\x1b]", "", entry["result"])], entry["name"]
            assert page.locator(".answer").count() == (entry["kind"] == "chat"), entry["name"]

    old = f"ERR:{protocol.UNKNOWN_TO_OLD_FIRMWARE}\r\n"
    board.play(entries[0] | {"info": old})
    assert "older BitFlow" in say(page, "a")


def test_requests_lines_and_literals_agree_with_python(page, exported):
    page.goto(exported)
    starts = st.sampled_from([b"", b"T:1 2ms E3 ", b"S:", b"O:1,", b"C:0.5 ", b"C:", b"ERR:", b"free=", b"#0000000"])
    ends = st.binary(max_size=4) | st.text("0123456789%|,. e-A", max_size=4).map(str.encode)

    @given(
        st.text(max_size=60), st.integers(0, protocol.LARGEST_SEED), st.booleans(), st.binary(max_size=99), starts, ends
    )
    def check(text, seed, keep, data, start, end):
        line = (start + end).replace(b"\n", b"")
        ask, choose, literal, parsed, kind = page.evaluate(
            """async ([request, keep, bytes, literal, line]) => {
                const { checked, formatAsk, formatChoose, parseLine } = await import("./board/protocol.js");
                const { toLiteral, fromLiteral } = await import("./board/programs.js");
                const requests = [formatAsk(request, keep), formatChoose(request.text)].map(checked);
                return [...requests, toLiteral(bytes), fromLiteral(literal), parseLine(line).type];
            }""",
            [
                {"text": text, "tokens": 5, "temperature": 0.5, "seed": seed},
                *(keep, data.decode("latin-1"), repr(data), line.decode("latin-1")),
            ],
        )
        assert f"{ask}\n".encode("latin-1") == protocol.format_request(text, 5, Sampling(0.5, seed=seed), keep)
        assert f"{choose}\n".encode("latin-1") == protocol.format_choose(text, None)
        assert literal.isascii() and literal.isprintable()
        assert ast.literal_eval(literal) == data == parsed.encode("latin-1")
        assert kind == type(protocol.parse_line(line)).__name__.lower().replace("done", "noise")

    check()
