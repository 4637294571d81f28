"""BitFlow for your own programs. docs/on-the-board.md is the manual.

import bitflow
for piece in bitflow.generate("The cat", tokens=30, seed=2):
    print(piece, end="")

What only some programs need is imported when it is first called, so that the others pay no heap for it.
"""

from typing import TYPE_CHECKING

from machine import mem32

import bitflow_engine as engine
from bitflow_flash import call
from kernels.text_rules import write_token
from text_layout import KIND_LABELS, MOST_TOKENS, MUST_GO_ON, TOKENS_IN_A_REPLY, TOKENS_LEFT, VERDICT

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence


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
    engine.require_writer()
    if keep not in (False, True):
        raise ValueError("keep must be True or False")
    text = engine.as_bytes(prompt)

    def prepare() -> "tuple[int, bool, int, int, tuple[float, ...]]":
        return engine.prepare(text, tokens, True, bool(keep and engine.owner), temperature, penalty, top_k, seed)

    def pieces() -> "Iterator[str]":
        engine.read(1, engine.start(*prepare()))
        engine.owner, this_start, mailbox, held, left = generate, engine.starts, engine.mailbox, b"", tokens
        while left:
            if engine.starts != this_start:
                raise RuntimeError("another call has used the model: finish one text before the next")
            call(mailbox, 0, 0, write_token)
            held, left = held + engine.shown(), mem32[mailbox + TOKENS_LEFT]
            if mem32[mailbox + VERDICT] != MUST_GO_ON:  # or a piece would end in a rude word
                piece, held = _whole_characters(held)
                if piece:
                    yield piece

    prepare()  # a wrong argument is refused now, though the model starts only when the first piece is wanted
    return pieces()


def predict(text: str = "", count: int = 5) -> "list[tuple[str, float]]":
    """The likeliest next pieces with their probabilities. The end of the text is an empty piece."""
    import bitflow_guesses

    guesses = bitflow_guesses.predict(engine.as_bytes(text), count)
    return [(_whole_characters(piece)[0] or "?" * bool(piece), chance) for _, piece, chance in guesses]


def choose(text: str, options: "Sequence[str] | None" = None) -> "tuple[str | None, float]":
    """The option or, with none, the label that fits the text best, and the confidence in it."""
    import bitflow_guesses

    if options is not None and not (isinstance(options, (list, tuple)) and options):
        raise ValueError("options must be a list of strings")
    choice, confidence = bitflow_guesses.choose(engine.as_bytes(text), list(map(engine.as_bytes, options or ())))
    return choice.decode() if choice else None, confidence


def reply(
    text: str,
    tokens: int = TOKENS_IN_A_REPLY,
    seed: "int | None" = None,
    temperature: "float | None" = None,
    penalty: "float | None" = None,
    top_k: int = 0,
) -> str:
    """A whole answer. The next call goes on with the same conversation, until `forget`."""
    import bitflow_memory

    keep = bitflow_memory.resume_conversation()
    answer = "".join(generate(text, tokens, seed, temperature, penalty, top_k, keep))
    engine.conversation = bitflow_memory.remember()
    return answer


forget = engine.forget


def _whole_characters(data: bytes) -> "tuple[str, bytes]":
    """Returns the text, and the start of an unfinished character. Bytes that make none are dropped."""
    try:
        return data.decode(), b""
    except UnicodeError:
        text, unfinished = "", b""
    for byte in data:
        unfinished = (unfinished if byte >> 6 == 0b10 else b"") + bytes((byte,))
        try:
            text += unfinished.decode()
            unfinished = b""
        except UnicodeError:
            pass
    return text, unfinished


# Last, because loading it may overwrite this module's source.
if engine.kind == KIND_LABELS:
    __import__("bitflow_guesses")  # all that such a model is for, so its first answer is as quick as the rest
