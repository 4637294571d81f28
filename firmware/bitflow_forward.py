"""Stands in for the planner until bitflow_engine calls `load_model` itself."""

from machine import mem32

from bitflow_flash import address_of, load_model
from layout import PROMPT_PART


def plan(_mailbox: int, _counts: int) -> object:
    import bitflow_engine as engine

    mailbox, logits, counts, state, scratch = load_model()
    for name in dir(engine):
        old = getattr(engine, name)
        if isinstance(old, bytearray):
            setattr(engine, name, mailbox if address_of(old) == _mailbox else counts)
    engine.mailbox = address_of(mailbox)
    return mem32[engine.mailbox + PROMPT_PART], address_of(logits), state, [logits, scratch]
