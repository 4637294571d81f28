"""BitFlow for your own programs. docs/on-the-board.md is the manual.

import bitflow
for piece in bitflow.generate("The cat", tokens=30, seed=2):
    print(piece, end="")

What only some programs need is imported when it is first called, so that the others pay no heap for it.
"""

from typing import TYPE_CHECKING

from machine import mem32
from micropython import const

import bitflow_engine as engine
from bitflow_flash import call
from kernels.text_rules import write_tokens
from text_layout import LONGEST_RUN, MOST_TOKENS, SHOWN, SHOWN_SIZE, TOKENS_IN_A_REPLY, TOKENS_LEFT

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

if engine.label_count:
    import bitflow_labeller as labeller
else:
    import bitflow_writer as writer

_PIECE_OVERHEAD = const(32)  # heap bytes, besides its text
_BETWEEN_COLLECTIONS = const(1500)  # heap bytes of pieces
_KEPT = const(1000)  # heap bytes that show that a program keeps its pieces
_TO_JOIN = const(14)  # heap bytes for each token, to hold it in a long piece and then in the whole text

kind = engine.kind_name


def generate(
    prompt: str = "",
    tokens: int = MOST_TOKENS,
    seed: "int | None" = None,
    temperature: "float | None" = None,
    penalty: "float | None" = None,
    top_k: int = 0,
    keep: bool = False,
) -> "Iterator[str]":
    """Yield the text that follows the prompt, in whole characters, until the model ends it or `tokens` are made."""
    if keep not in (False, True):
        raise ValueError("keep must be True or False")
    if engine.label_count:
        return iter([reply(prompt)])
    request = _as_bytes(prompt), tokens, keep, temperature, penalty, top_k, seed
    _prepare(*request)  # a wrong argument is refused now, though the model starts only when the first piece is wanted
    return _pieces(request, 1)


def reply(
    text: str,
    tokens: int = TOKENS_IN_A_REPLY,
    seed: "int | None" = None,
    temperature: "float | None" = None,
    penalty: "float | None" = None,
    top_k: int = 0,
) -> str:
    """A whole answer. The next call goes on with the same conversation, until `forget`."""
    if engine.label_count:
        return labeller.answer(_as_bytes(text)).decode()
    import bitflow_memory

    request = _as_bytes(text), tokens, bitflow_memory.resume_conversation(), temperature, penalty, top_k, seed
    answer = "".join(_pieces(request, LONGEST_RUN))
    writer.conversation = bitflow_memory.remember()
    return answer


def forget() -> None:
    """Drop the conversation, and the text that `keep` would go on from."""
    if not engine.label_count:
        writer.forget()


def predict(text: str = "", count: int = 5) -> "list[tuple[str, float]]":
    """The likeliest next pieces with their probabilities. The end of the text is an empty piece."""
    if engine.label_count:
        labeller.refuse_writing()
    import bitflow_guesses

    return [(_readable(piece), chance) for _, piece, chance in bitflow_guesses.predict(_as_bytes(text), count)]


def choose(text: str, options: "Sequence[str] | None" = None) -> "tuple[str | None, float]":
    """The option or, with none, the label that fits the text best, and the confidence in it."""
    if options is not None and not (isinstance(options, (list, tuple)) and options):
        raise ValueError("options must be a list of strings")
    if engine.label_count:
        chooser = labeller.choose
    else:
        import bitflow_guesses

        chooser = bitflow_guesses.choose
    offered = options or ()
    choice, confidence = chooser(_as_bytes(text), len(offered), lambda place: _as_bytes(offered[place]), bool)
    return choice.decode() if choice else None, confidence


def numbers(text: str) -> "list[float]":
    """The numbers in a line, in digits or in English words: "twenty-five, then -3" gives [25, -3]."""
    _as_bytes(text)
    import bitflow_numbers

    return bitflow_numbers.numbers(text)


def _as_bytes(text: str) -> bytes:
    if not isinstance(text, str):
        raise ValueError("text must be a string")
    return text.encode()


def _prepare(text: bytes, tokens: int, keep: bool, *sampling: "Any") -> "writer.Request":
    return writer.prepare(text, tokens, True, bool(keep and writer.owner), *sampling)


def _pieces(request: "tuple[Any, ...]", least: int) -> "Iterator[str]":
    """Each has `least` bytes or a few more.

    Pieces that a program keeps, as `join` does, must not be left strewn among garbage all over the heap, so that is
    collected often. Nor is there room for a thousand of them. Once it is scarce, the rest come in long runs, and a gap
    is kept for the whole text.
    """
    tokens, mailbox, left_at = request[1], engine.mailbox_bytes, engine.mailbox + TOKENS_LEFT
    engine.read(1, writer.start(*_prepare(*request)))
    scarce = min(engine.free() - _KEPT, 2 * _BETWEEN_COLLECTIONS + _TO_JOIN * tokens)
    writer.owner, this_start, shown = generate, writer.starts, memoryview(mailbox)[SHOWN:]
    left, length, made, gap = tokens, 0, 0, b""
    while left:
        if writer.starts != this_start:
            raise RuntimeError("another call has used the model: finish one text before the next")
        call(mailbox, least, 0, write_tokens)
        size, left = mailbox[SHOWN_SIZE], mem32[left_at]
        if size:
            yield str(shown[:size], "utf-8")
        length += size
        made += size + _PIECE_OVERHEAD
        if made > _BETWEEN_COLLECTIONS:
            made = 0
            if engine.free() < scarce and not gap:
                least = LONGEST_RUN
                try:
                    gap = bytes(length * tokens // (tokens - left) * 9 // 8)
                except MemoryError:
                    pass  # the text may end early
    gap = b""


def _readable(piece: bytes) -> str:
    try:
        return piece.decode()
    except UnicodeError:
        return "?"
