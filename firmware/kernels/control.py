"""The loop that runs a schedule, and the kernels that steer it.

A schedule is a list of words: a kernel's address, its arguments, the next kernel's address, and so on to a zero.
Such a kernel takes the address of its arguments in r0 and leaves r0 at the next word to run. It may use any register.
"""

import micropython

from kernels.macros import FLOATS, POWER_PER_UNIT, compare_floats, exp, load_float, prepare_exp, repeat
from layout import BEYOND, CURSOR, TOKEN, UNREAD


def call_each() -> None:
    b(NEXT)
    label(CALL)
    blx(r1)
    label(NEXT)
    ldm(r0, {r1})
    cmp(r1, 0)
    bne(CALL)


@micropython.asm_thumb
def run(r0: int, r1: int) -> None:
    """Called from Python with a schedule and the mailbox. Returns the mailbox's token."""
    push({r1, r8, r9, r10, r11, lr})
    vpush([s16, s31])
    call_each()
    vpop([s16, s31])
    pop({r1, r8, r9, r10, r11})
    ldr(r0, [r1, TOKEN])
    pop({pc})


@micropython.asm_thumb
def perform(r0: int) -> None:
    """Run another schedule, then go on with this one. Arguments: its address."""
    ldm(r0, {r1})
    push({r0, lr})
    mov(r0, r1)
    call_each()
    pop({r0, pc})


@micropython.asm_thumb
def jump(r0: int) -> None:
    """Arguments: the address to go on from."""
    ldr(r0, [r0, 0])


@micropython.asm_thumb
def take_prompt_token(r0: int) -> None:
    """Take the prompt's next token, and go back to feed it in unless it is the last. Arguments: mailbox, back."""
    mailbox, back, unread, cursor, token = r1, r2, r3, r4, r5
    ldm(r0, {mailbox, back})
    ldr(unread, [mailbox, UNREAD])
    ldr(cursor, [mailbox, CURSOR])
    ldrh_w(token, [cursor], 2)
    sub(unread, 1)
    str(token, [mailbox, TOKEN])
    str(cursor, [mailbox, CURSOR])
    str(unread, [mailbox, UNREAD])
    ite(gt)
    mov(r0, back)
    str(unread, [mailbox, BEYOND])


@micropython.asm_thumb
def stop_if_followed(r0: int) -> None:
    """End the part if over so many tokens of the prompt follow this one. Arguments: mailbox, that many, a zero."""
    mailbox, most, unread, beyond = r1, r2, r3, r4
    ldm(r0, {mailbox, most})
    ldr(unread, [mailbox, UNREAD])
    ldr(beyond, [mailbox, BEYOND])
    add(unread, unread, beyond)
    cmp(unread, most)
    it(le)
    add(r0, 4)


@micropython.asm_thumb
def route(r0: int) -> None:
    """Go to the highest-scoring expert. Arguments: scores, experts, &choice, &confidence, each one's address."""
    scores, experts, choice_at, confidence_at, index, choice = r1, r2, r3, r4, r5, r6
    best, score, total, per_unit = FLOATS[:4]
    ldm(r0, {scores, experts, choice_at, confidence_at})
    vldr(best, [scores, 0])
    mov(index, 0)
    mov(choice, 0)
    label(FIND)
    vldm(scores, [score])
    compare_floats(score, best)
    itt(gt)
    vmov_w(best, score)
    mov(choice, index)
    add(index, 1)
    cmp(index, experts)
    blt(FIND)
    str(choice, [choice_at, 0])
    ldr_w(r0, [r0, choice], lsl=2)

    # The confidence is the chosen expert's softmax probability.
    sub_w(scores, scores, experts, lsl=2)
    prepare_exp()
    load_float(per_unit, POWER_PER_UNIT, r5)
    load_float(total, 0.0, r5)
    label(SUM)
    vldm(scores, [score])
    vsub(score, score, best)
    vmul(score, score, per_unit)
    exp(score, score)
    vadd(total, total, score)
    repeat(SUM, experts)
    vmov_w(best, 1.0)
    vdiv(total, best, total)
    vstr(total, [confidence_at, 0])


@micropython.asm_thumb
def stand_in_for_softdevice() -> None:
    """The SVC handler. It tells the firmware that Bluetooth is off, and refuses every other call."""
    frame, number, result = r0, r1, r2
    tst_w(lr, 4)
    ite(eq)
    mov(frame, sp)
    mrs_psp(frame)
    ldr(number, [frame, 24])  # the return address, just after the svc instruction
    sub(number, 2)
    ldrb(number, [number, 0])
    mov(result, 2)  # NRF_ERROR_SOFTDEVICE_NOT_ENABLED
    cmp(number, 0x12)  # sd_softdevice_is_enabled(&enabled)
    bne(REPLY)
    mov(result, 0)
    ldr(number, [frame, 0])
    strb(result, [number, 0])
    label(REPLY)
    str(result, [frame, 0])
