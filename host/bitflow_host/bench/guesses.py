"""Timing `predict` and `choose`, from the first byte of the request to the last of the answer."""

from bitflow_host.client import Board, Refused
from bitflow_host.client.link import Link
from bitflow_host.client.protocol import Check, Refusal, format_choose, format_predict, parse_line
from bitflow_host.errors import BitFlowError

LINE = "could you please switch the kitchen light off now?"  # 50 bytes
OPTIONS = ("Yes, I can.", "No, it is too dark.", "A sandwich.")
_PATIENCE_SECONDS = 10


def guess_figures(board: Board) -> dict[str, float]:
    kind = board.info().kind
    if kind == "labels":
        return {"choose_label_ms": _milliseconds(board, format_choose(LINE, None))}
    if kind in ("text", "chat"):
        return {
            "predict_ms": _milliseconds(board, format_predict(LINE, 5)),
            "choose_option_ms": _milliseconds(board, format_choose(LINE, OPTIONS)),
        }
    return {}


def _milliseconds(board: Board, request: bytes) -> float:
    """Of the second asking, as the first may compile a module. The client's own calls would add an `INFO`."""
    link = Link(board.port)
    for is_timed in (False, True):
        if board.emulator:
            board.emulator.priced = is_timed
        started = link.now()
        link.write(request)
        _await_answer(link)
    return 1000 * (link.now() - started)


def _await_answer(link: Link) -> None:
    for line in map(parse_line, link.lines(_PATIENCE_SECONDS)):
        if isinstance(line, Refusal):
            raise Refused(line.cause)
        if isinstance(line, Check):
            return
    raise BitFlowError("The board did not answer while it was being timed. Press its reset button and try again.")
