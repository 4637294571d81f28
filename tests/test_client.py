"""The client against the real firmware, through every fault that a cable or a user can cause."""

import subprocess
import sys

import pytest

from bitflow_host.build.assembler import layout
from bitflow_host.client import Board, Disconnected, NotServing, PortShared, Refused, ReplyLost, Sampling
from faulty_port import STORY_MODEL, VOCABULARY, FaultyPort

PROMPT = "the cat"
# Says what release 0.2.0 says to a request with a check.
OLD_SERVER = b"""from microbit import *
while True:
    if uart.read(1) == b"\\r":
        print("ERR:unknown request: send GEN:, ASK: or INFO")
    sleep(1)
"""


@pytest.fixture(scope="module")
def shared_board():
    with Board(FaultyPort(), patience=2) as board:
        yield board


@pytest.fixture
def board(shared_board):
    yield shared_board
    assert not shared_board.port.request_faults + shared_board.port.line_faults, "a fault was never injected"


@pytest.fixture(scope="module")
def story(shared_board):
    """A whole reply of 60 tokens that holds each awkward piece."""
    for seed in range(200):
        reply = shared_board.ask(PROMPT, 60, Sampling(seed=seed)).read()
        pieces = {token.piece for token in reply.tokens}
        if len(reply.tokens) == 60 and pieces >= {b"READY", b"%", b"|", b"\n"}:
            return reply
    pytest.fail("no seed gives such a story")


def retell(board, story):
    return board.ask(PROMPT, 60, Sampling(seed=story.seed))


def test_info_names_the_model(board):
    info = board.info()
    assert (info.model, info.checksum, info.vocabulary_size) == ("random", STORY_MODEL.checksum, len(VOCABULARY))


def test_a_board_that_was_booting_has_no_answers_left_over(board):
    board.emulator.reset()
    board.info()
    assert board.port.read(1) == b""


def test_text_and_ids_give_the_same_tokens(board, story):
    assert story.context == (VOCABULARY.end, *VOCABULARY.encode(PROMPT))
    assert board.generate(VOCABULARY.encode(PROMPT), 60, Sampling(seed=story.seed)).read().ids == story.ids
    assert story.text == VOCABULARY.decode(story.ids).decode(errors="ignore")


def test_a_character_split_over_two_tokens_arrives_with_the_second(board, story):
    for half in (b"\xc3", b"\xa9"):
        board.port.forge_token(0, half)
    with retell(board, story) as reply:
        assert [next(reply).text, next(reply).text] == ["", "é"]


def test_the_drawn_seed_repeats_the_reply(board):
    first = board.ask(PROMPT, 20).read()
    assert board.ask(PROMPT, 20, Sampling(seed=first.seed)).read().ids == first.ids
    assert len({board.ask(PROMPT, 0).read().seed for _ in range(3)}) == 3


def test_a_reply_stops_at_the_end_token(board):
    reply = board.ask(PROMPT, sampling=Sampling(seed=1)).read()
    assert reply.has_ended
    assert reply.ids.index(VOCABULARY.end) == len(reply.ids) - 1


def test_tokens_stream_and_are_timed_by_the_board(board, story):
    reply = retell(board, story)
    started = board.emulator.seconds
    next(reply)
    assert board.emulator.seconds - started < story.seconds / 10
    assert reply.read().seconds == pytest.approx(board.emulator.seconds - started, rel=0.2)


def test_unknown_characters_are_counted(board):
    assert board.ask("a猫b😀", 0).read().unknown_characters == 2


def test_a_2000_byte_prompt_arrives_whole_at_the_first_try(board):
    prompt = ("the cat sat on a mat " * 100)[:2000]
    board.port.requests.clear()
    assert board.ask(prompt, 1).read().context[1:] == tuple(VOCABULARY.encode(prompt))
    assert len(board.port.requests) == 1


def test_a_long_prompt_arrives_whole_while_the_board_is_speaking(board):
    board.emulator.click("b")
    assert board.emulator.run_until(lambda: board.emulator.speaker_seconds, 20)
    assert board.ask("a" * 300, 0).read().context[1:] == tuple(VOCABULARY.encode("a" * 300))


@pytest.mark.parametrize(
    "fault",
    [
        lambda request: request.replace(b"cat", b"ct"),
        lambda request: request[1:],
        lambda request: request.replace(b"|60", b"|6"),
        lambda request: request[:-2] + b"\n",
        lambda request: request.partition(b"|")[0] + b"\n",
        lambda request: request[:18],
        lambda request: b"",
    ],
    ids=["in the prompt", "in the check", "in the count", "in the seed", "every option", "the end", "all"],
)
def test_a_request_that_lost_bytes_is_sent_again(board, story, fault):
    board.port.request_faults = [fault]
    reply = retell(board, story).read()
    assert (reply.context, reply.ids) == (story.context, story.ids)


def test_a_request_that_lost_its_whole_check_is_not_believed(board, story):
    board.port.request_faults = [lambda request: request[10:].replace(b"cat", b"ct")]
    with pytest.raises(ReplyLost, match="lost on the way"):
        retell(board, story).read()


def test_a_second_try_is_paced(board, monkeypatch):
    writes, write = [], board.port.write
    monkeypatch.setattr(board.port, "write", lambda data: (writes.append((board.now(), data)), write(data)))
    board.port.request_faults = [lambda request: request[:20] + request[21:]]
    board.ask("z" * 200, 0).read()
    (_, whole), *paced = [(time, data) for time, data in writes if b"zzz" in data]
    assert b"".join(data for _, data in paced) == whole and max(len(data) for _, data in paced) == 64
    assert paced[-1][0] - paced[0][0] == pytest.approx(0.016 * (len(paced) - 1), rel=0.1)


def test_a_short_request_straight_after_an_answer_is_sent_at_once_and_again_if_the_board_has_restarted(board, story):
    started = board.now()
    board.info()
    probe_seconds = board.now() - started
    board.forget()
    started = board.now()
    board.forget()
    assert board.now() - started < probe_seconds
    board.emulator.reset()
    assert retell(board, story).read().ids == story.ids


def test_a_line_that_always_loses_bytes_gives_up(board):
    board.port.request_faults = [lambda request: request[:6] + request[8:]] * 3
    with pytest.raises(ReplyLost, match="did not reach the board whole"):
        board.ask(PROMPT)


def test_a_kept_request_that_may_have_been_taken_is_not_sent_twice(board):
    board.ask(PROMPT, 1).read()
    board.port.requests.clear()
    board.port.line_faults = [(b"S:", lambda line: line[1:])]
    with pytest.raises(ReplyLost):
        board.ask("more", 5, keep=True)
    assert len(board.port.requests) == 1


def test_a_refusal_carries_its_cause_and_the_board_goes_on(board):
    with pytest.raises(Refused, match=f"below {len(VOCABULARY)}"):
        board.generate([999])
    assert len(board.generate([1], 1).read().tokens) == 1


@pytest.mark.parametrize(
    "fault",
    [
        (b"T:", lambda line: b""),
        (b"T:", lambda line: line[2:]),
        (b"T:", lambda line: b" ".join([*line.split(b" ")[:3], b"\r\n"])),
        (b"S:", lambda line: line[:2] + line[3:]),
        (b"O:", lambda line: line.replace(b"\n", b"")),
    ],
    ids=["whole line", "part of a line", "a token's text", "a digit of S:", "a line ending"],
)
def test_a_reply_that_lost_bytes_is_not_passed_off_as_whole(board, story, fault):
    board.port.line_faults = [fault]
    with pytest.raises(ReplyLost, match=r"lost on the way|fell silent"):
        retell(board, story).read()
    assert retell(board, story).read().ids == story.ids


def test_a_reply_that_something_else_cancelled_is_not_passed_off_as_whole(board, story):
    reply = retell(board, story)
    board.port.write(b"\x18")
    with pytest.raises(ReplyLost):
        reply.read()


def test_a_reset_in_mid_reply_keeps_the_text_so_far(board, story):
    board.port.spoil_token(5, board.port.reset_during)
    reply = retell(board, story)
    with pytest.raises(ReplyLost, match="restarted"):
        reply.read()
    assert [token.piece for token in reply.tokens] == [token.piece for token in story.tokens[:5]]
    assert retell(board, story).read().ids == story.ids


def test_a_board_that_falls_silent_is_not_waited_for(board, story):
    board.port.line_faults = [(b"O:", lambda line: b""), (b"#", lambda line: b"")]
    with pytest.raises(ReplyLost, match="fell silent"):
        retell(board, story).read()


def test_an_unplugged_cable_keeps_the_text_so_far(story):
    with Board(FaultyPort()) as board:
        board.port.spoil_token(5, board.port.unplug_during)
        reply = retell(board, story)
        with pytest.raises(Disconnected, match="cable"):
            reply.read()
    assert reply.ids == story.ids[:5]
    assert not board.port.is_open


def test_leaving_a_reply_stops_the_board(board, story):
    with retell(board, story) as reply:
        next(reply)
    assert list(reply.written) == story.ids[: len(reply.written)]
    assert len(reply.written) < 10
    assert board.port.read(1) == b""


def test_a_new_request_ends_the_one_in_progress(board, story):
    first = board.ask("other", 60, Sampling(temperature=0))
    assert retell(board, story).read().ids == story.ids
    assert list(first) == []


def test_stale_lines_are_not_taken_for_answers(board, story):
    board.port.stale_lines = [
        b"ms E1 cat\r\n",
        b"INFO:firmware=0.0.1 model=old checksum=00000000 vocabulary=9 free=1 kind=text\r\n",
        b"ERR:weights missing or damaged\r\n",
        b"S:1,2\r\n",
        b"T:1<DAPLink:Overflow>\n",
        b"T:4 ",
    ]
    newcomer = Board(board.port)
    assert newcomer.info().model == "random"
    assert retell(newcomer, story).read().ids == story.ids


@pytest.mark.parametrize(
    "keystrokes",
    [
        [b"ASK:half a requ"],
        [b"ASK:" + b"a" * 1500 + b"|1024|temp=0\n"],
        [b"\x03"],
        [b"\x03", b"if True:\r"],
        [b"\x03", b"\x01", b"\x04"],
        [b"\x03", b"\x05"],
    ],
    ids=["half a request", "earlier reply", "REPL", "half a statement", "raw REPL", "paste mode"],
)
def test_a_board_is_picked_up_from_whatever_it_was_doing(board, story, keystrokes):
    board.port.type(*keystrokes)
    assert retell(Board(board.port), story).read().ids == story.ids


def test_a_running_program_is_left_running():
    program = b"from microbit import *\nsleep(900)\nprint('...', end=' ')\nwhile True:\n sleep(100)\n"
    port = FaultyPort(program=program)
    with pytest.raises(NotServing, match=r"another program.*bitflow flash"):
        Board(port, patience=2).info()
    port.type(b"\x03")
    assert b"KeyboardInterrupt" in port.read(port.in_waiting)


def test_a_program_that_never_stops_printing_is_not_waited_for():
    with pytest.raises(NotServing):
        Board(FaultyPort(program=b"import time\nwhile True:\n print('READY')\n time.sleep_ms(30)\n"), 1).info()


def test_a_finished_program_is_not_run_again():
    port = FaultyPort(program=b"readings = [1, 2]\n")
    port.board.run(1)
    port.type(b"readings.append(3)\r")
    with pytest.raises(NotServing, match="MicroPython prompt"):
        Board(port).info()
    port.type(b"readings\r")
    assert b"[1, 2, 3]" in port.read(port.in_waiting)


def test_answers_with_holes_are_blamed_on_another_reader(board):
    board.port.line_faults = [(b"INFO:", lambda line: line[:9] + line[30:])] * 2 + [
        (b"INFO:", lambda line: line[::2])
    ] * 9
    with pytest.raises(PortShared, match="other program that reads its port"):
        board.info()
    board.port.line_faults = [(b"INFO:", lambda line: line.replace(b"model=r", b"model="))]
    assert board.info().model == "random"


def test_a_board_flashed_with_release_0_2_0_is_told_to_flash_again():
    with pytest.raises(NotServing, match=r"0\.2\.0.*bitflow flash"):
        Board(FaultyPort(program=OLD_SERVER), patience=2).info()


def test_a_real_board_never_loads_the_emulator():
    code = "import sys, bitflow_host.client.conversation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "bitflow_host.client.board" in loaded and not {"unicorn", "bitflow_host.emulator", "numpy"} & set(loaded)


def test_damaged_weights_name_the_remedy():
    port = FaultyPort()
    port.board.write_memory(layout().LOW_END - 4, b"oops")
    with pytest.raises(Refused, match=r"weights missing or damaged.*bitflow flash"):
        Board(port).info()
