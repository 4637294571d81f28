"""The commands that have the board write: `generate`, `chat`, `reply` and `forget`."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from bitflow_host.cli.guessing import show_choice
from bitflow_host.cli.options import BoardModel, Emulator, Json, Port
from bitflow_host.client.protocol import (
    MOST_TOKENS,
    TOKENS_IN_A_REPLY,
    Sampling,
    format_reply,
    format_request,
    printable,
)
from bitflow_host.errors import BitFlowError

if TYPE_CHECKING:
    from bitflow_host.bench.speedometer import Speedometer
    from bitflow_host.client import Board, Reply
    from bitflow_host.client.conversation import Conversation

Temperature = Annotated[
    float | None, typer.Option(help="Higher is wilder, and 0 takes the likeliest token. Default: the model's.")
]
Penalty = Annotated[float | None, typer.Option(help="How much to avoid tokens already written. Default: the model's.")]
TopK = Annotated[int | None, typer.Option(help="Draw only from this many of the likeliest tokens.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same text. Default: a new one each time.")]
ReplyTokens = Annotated[int, typer.Option("--tokens", "-n", help="The most tokens in a reply.")]

_TOKENS_FOR_IDS = 10
_LASTING_BOARD = "For one that lasts, run `bitflow emulate`, and give its port to --port."
_CHAT_HELP = "/reset starts again, /quit leaves, and Ctrl-C stops a reply."


def generate(
    prompt: Annotated[str, typer.Argument(help="The text to continue.", show_default=False)] = "",
    tokens: Annotated[
        int | None,
        typer.Option("--tokens", "-n", help="The most tokens to write. Default: 1,024, or 10 with --ids."),
    ] = None,
    temperature: Temperature = None,
    penalty: Penalty = None,
    top_k: TopK = None,
    seed: Seed = None,
    ids: Annotated[bool, typer.Option("--ids", help="Take ids such as 1,2,3, and print the new ids.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Go on from the text that the board last wrote.")] = False,
    as_json: Json = False,
    model: BoardModel = None,
    port: Port = None,
    emulator: Emulator = False,
) -> None:
    """Have the board continue a prompt, until the model ends the text.

    Example: bitflow generate "Once upon a time" --emulator
    """
    from bitflow_host.bench.speedometer import Speedometer
    from bitflow_host.client import open_board

    _require_lasting_board(emulator and keep, "--keep")
    request = _parse_ids(prompt) if ids else prompt
    if tokens is None:
        tokens = _TOKENS_FOR_IDS if ids else MOST_TOKENS
    sampling = Sampling(temperature, penalty, top_k, seed).seeded()
    format_request(request, tokens, sampling, keep)  # refuse now, not after finding or booting a board

    with open_board(port, emulator, model) as board:
        meter = Speedometer(board)
        if isinstance(request, str):
            reply = board.ask(request, tokens, sampling, keep=keep)
            _note_unknown_characters(reply)
            start, texts = request + "\n" * reply.is_answer, (token.text for token in meter.watch(reply))
        else:
            reply = board.generate(request, tokens, sampling, keep=keep)
            start, texts = "", (f"{',' * bool(place)}{token.id}" for place, token in enumerate(meter.watch(reply)))
        if as_json:
            text = "".join(texts)
            result = {"text": None if ids else text, "ids": reply.ids, "has_ended": reply.has_ended, "seed": reply.seed}
            print(json.dumps(result))
        else:
            _stream(texts, start)
        if not ids and not reply.has_ended:
            _note(f"Stopped at the limit of {_count(tokens, 'token')}, before the model had finished.")
        _note(f"{_figures(meter, reply)} To repeat it: --seed {reply.seed}")


def chat(
    tokens: ReplyTokens = TOKENS_IN_A_REPLY,
    temperature: Temperature = None,
    penalty: Penalty = None,
    top_k: TopK = None,
    seed: Seed = None,
    model: BoardModel = None,
    port: Port = None,
    emulator: Emulator = False,
) -> None:
    """Talk with the board, a line at a time. It keeps the conversation in its own memory.

    /reset starts again, and /quit leaves.

    Example: bitflow chat --emulator
    """
    from bitflow_host.client import Disconnected, open_board
    from bitflow_host.client.conversation import Conversation

    def connect() -> "Board":
        return open_board(port, emulator, model, default_model="chat")

    def note_replay(turns: int) -> None:
        _note(f"[The board lost the conversation: replaying {_count(turns, 'turn')}.]")

    sampling = Sampling(temperature, penalty, top_k, seed)
    format_request("", tokens, sampling)
    conversation = Conversation(connect(), sampling, tokens, note_replay)
    is_interactive = sys.stdin.isatty()
    try:
        _note(f"Model {conversation.board.info().model}{', on an emulated board' * emulator}. {_CHAT_HELP}")
        for line in _typed_lines(is_interactive):
            try:
                if not conversation.board.port.is_open:
                    conversation.board = connect()
                _take_turn(conversation, line)
            except (BitFlowError, KeyboardInterrupt) as error:
                if not is_interactive:
                    raise
                _note(f"error: {error}" if isinstance(error, BitFlowError) else "[Stopped.]")
                if isinstance(error, Disconnected):
                    conversation.board.close()
                    _note("The conversation is kept. Type your line again once the board is back.")
    finally:
        conversation.board.close()


def reply(
    text: Annotated[str, typer.Argument(help="What to say.")],
    tokens: ReplyTokens = TOKENS_IN_A_REPLY,
    temperature: Temperature = None,
    penalty: Penalty = None,
    top_k: TopK = None,
    seed: Seed = None,
    as_json: Json = False,
    model: BoardModel = None,
    port: Port = None,
    emulator: Emulator = False,
) -> None:
    """Print the board's answer to one line. The next `reply` goes on with the same conversation, until `forget`.

    Example: bitflow reply "My name is Ola"
    """
    from bitflow_host.client import open_board

    sampling = Sampling(temperature, penalty, top_k, seed).seeded()
    format_reply(text, tokens, sampling)
    with open_board(port, emulator, model, default_model="chat") as board:
        answer = board.reply(text, tokens, sampling)
        assert board.latest_reply
        _note_how_it_read(board.latest_reply, is_first=True)
        has_conversation = board.latest_info and board.latest_info.kind != "labels"
    if as_json:
        print(json.dumps({"reply": answer, "seed": sampling.seed}))
    else:
        _stream([answer])
    if emulator and has_conversation:
        _note(f"This emulated board ends here, and the conversation with it. {_LASTING_BOARD}")


def forget(model: BoardModel = None, port: Port = None, emulator: Emulator = False) -> None:
    """Have the board drop its conversation, and the text that `generate --keep` would go on from.

    Example: bitflow forget
    """
    from bitflow_host.client import open_board

    _require_lasting_board(emulator, "`forget`")
    with open_board(port, model=model) as board:
        board.forget()
    _note("The board has forgotten what was said.")


def _require_lasting_board(is_emulated: bool, wanted_for: str) -> None:
    if is_emulated:
        raise BitFlowError(f"--emulator starts a new board, which holds no text for {wanted_for}. {_LASTING_BOARD}")


def _take_turn(conversation: "Conversation", line: str) -> None:
    from bitflow_host.bench.speedometer import Speedometer

    if line.lower() == "/reset":
        conversation.reset()
        _note("[A new conversation.]")
    elif re.fullmatch(r"/[A-Za-z]+", line):
        _note(_CHAT_HELP)
    elif conversation.board.latest_info and conversation.board.latest_info.kind == "labels":
        choice = conversation.board.choose(line)  # as `reply`, and with the confidence
        if choice.choice is None:
            _stream([conversation.board.reply(line)])
        show_choice(choice)
    else:
        meter, is_first = Speedometer(conversation.board), not conversation.turns
        with closing(conversation.say(line)) as tokens:
            _stream(token.text for token in (meter.watch(tokens) if is_first else tokens))
        reply = conversation.board.latest_reply
        assert reply
        _note_how_it_read(reply, is_first=is_first)
        if is_first:
            _note(f"{_figures(meter, reply)} To repeat the conversation: --seed {reply.seed}")


def _typed_lines(is_interactive: bool) -> Iterator[str]:
    while True:
        if is_interactive:
            typer.echo("> ", nl=False, err=True)
        try:
            line = sys.stdin.readline()
        except UnicodeDecodeError as error:
            raise BitFlowError("The input is not UTF-8 text. Convert it and try again.") from error
        if not line or line.strip().lower() in ("/quit", "/exit"):
            return
        if line.strip():
            yield line.strip()


def _parse_ids(prompt: str) -> list[int]:
    fields = prompt.replace(",", " ").split()
    if not all(re.fullmatch(r"[0-9]{1,9}", field) for field in fields):
        raise BitFlowError("With --ids, the prompt must be whole numbers with commas between, such as 1,2,3.")
    return [int(field) for field in fields]


def _stream(texts: Iterable[str], start: str = "") -> None:
    """Print text as it comes, and end the line even if it breaks off."""
    last = _show(start)
    try:
        for text in texts:
            last = _show(text) or last
    finally:
        if not last.endswith("\n"):
            _show("\n")


def _show(text: str) -> str:
    shown = printable(text)
    print(shown, end="", flush=True)
    return shown


def _note(text: str) -> None:
    typer.echo(text, err=True)


def _note_unknown_characters(reply: "Reply") -> None:
    if reply.unknown_characters:
        _note(f"The prompt has {_count(reply.unknown_characters, 'character')} that the model does not know.")


def _note_how_it_read(reply: "Reply", *, is_first: bool) -> None:
    _note_unknown_characters(reply)
    if is_first and not reply.is_answer:
        _note("This model continues text and does not answer it. The model `chat` does.")


def _figures(meter: "Speedometer", reply: "Reply") -> str:
    rate = f", {meter.tokens_per_second:.0f} a second of board time" if meter.tokens_per_second else ""
    return f"{_count(len(reply.tokens), 'token')}{rate} ({meter.source})."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
