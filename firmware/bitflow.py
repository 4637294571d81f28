"""BitFlow for your own programs.

import bitflow
for piece in bitflow.generate("The cat", tokens=30, seed=2):
    print(piece, end="")
"""

from typing import TYPE_CHECKING

import bitflow_engine as engine

if TYPE_CHECKING:
    from collections.abc import Iterator


def generate(
    prompt: str = "",
    tokens: int = 1024,
    seed: "int | None" = None,
    temperature: "float | None" = None,
    penalty: "float | None" = None,
    top_k: int = 0,
) -> "Iterator[str]":
    """Yield the text that follows the prompt, in whole characters, until the model ends it or `tokens` are made."""
    # A piece carries the space before its word, so the model has seldom seen one by itself.
    length = engine.begin(prompt.rstrip(" ").encode(), True, tokens, False, temperature, penalty, top_k, seed)
    engine.read(1, length)
    engine.owner = this_call = object()
    unfinished = b""
    for _ in range(tokens):
        if engine.owner is not this_call:
            raise RuntimeError("another generate() has started: finish one before the next")
        token = engine.step()
        if token == engine.end_token:
            return
        text = ""
        for byte in engine.piece(token):
            # A byte that starts a character drops any unfinished one before it.
            unfinished = (unfinished if byte >> 6 == 0b10 else b"") + bytes((byte,))
            try:
                text += unfinished.decode()
                unfinished = b""
            except UnicodeError:
                pass
        if text:
            yield text
