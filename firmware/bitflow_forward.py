"""The forward pass. It runs once, at boot, and writes down the kernel calls that the assembler loop makes per token."""

import gc
from array import array
from typing import TYPE_CHECKING

from machine import mem8, mem16, mem32

from bitflow_flash import address_of
from kernels.attention import attend, attention_features
from kernels.control import jump, route, take_prompt_token
from kernels.products import look_up, multiply_int4, multiply_int8, narrow
from kernels.recall import recall_mix, recall_note, recall_score
from kernels.sampler import sample
from kernels.vectors import add_bias, add_scaled, count_up, gelu, layer_norm, relu, running_mean, token_shift
from layout import (
    BLOCK,
    DENSE_WIDTH_AT,
    EXPERT,
    EXPERT_WIDTH_AT,
    EXPERTS_AT,
    HEADS_AT,
    KEY_WIDTH_AT,
    LAYERS_AT,
    LONGEST_CONTEXT,
    NARROW_VALUES,
    POSITIONS_AT,
    RECALL_KEY_SIZE,
    RECALL_SIGNALS,
    RECALL_SLOT_SIZE,
    RECALL_WINDOW_AT,
    ROUTER_WIDTH_AT,
    TENSOR_BITS,
    TENSOR_COLUMN_BLOCKS,
    TENSOR_ROW_BLOCKS,
    TENSOR_SIZE,
    TENSORS_AT,
    TIED_HEAD_AT,
    TOKEN,
    TOKEN_SHIFT_AT,
    VOCABULARY_SIZE_AT,
    WIDTH_AT,
)

if TYPE_CHECKING:
    from collections.abc import Callable


def blocks(count: int) -> int:
    return (count + BLOCK - 1) // BLOCK


def plan(mailbox: int, counts: int) -> "tuple[array[int], int, list[bytearray], list[object]]":
    """Returns the schedule, room for a prompt's ids, the buffers of the recurrent state, and others to keep alive."""
    vocabulary_size, width, layers = mem32[VOCABULARY_SIZE_AT], mem32[WIDTH_AT], mem32[LAYERS_AT]
    heads, key_width, experts = mem32[HEADS_AT], mem32[KEY_WIDTH_AT], mem32[EXPERTS_AT]
    router_width, positions, window = mem32[ROUTER_WIDTH_AT], mem32[POSITIONS_AT], mem32[RECALL_WINDOW_AT]
    shifts, head_keys, head_values = mem32[TOKEN_SHIFT_AT], key_width // heads, width // heads
    widest = max(width, mem32[DENSE_WIDTH_AT], mem32[EXPERT_WIDTH_AT], router_width)

    schedule = array("i")
    state: list[bytearray] = []
    scratch: list[object] = []
    next_record = mem32[TENSORS_AT]

    def emit(*words: "int | Callable[..., None]") -> int:
        """Returns the place of the next word."""
        for word in words:
            schedule.append(word)  # type: ignore[arg-type]  # the hex step turns a kernel's name into its address
        return len(schedule)

    def aim(after_jump: int, target: int) -> None:
        schedule[after_jump - 1] = 4 * (target - after_jump)

    def tensors(count: int) -> range:
        nonlocal next_record
        next_record += count * TENSOR_SIZE
        return range(next_record - count * TENSOR_SIZE, next_record, TENSOR_SIZE)

    def allocate(size: int, owner: "list[bytearray] | list[object]" = scratch) -> int:
        owner.append(bytearray(size))
        return address_of(owner[-1])

    def floats(count: int, owner: "list[bytearray] | list[object]" = scratch) -> int:
        return allocate(4 * BLOCK * blocks(count), owner)

    # Reading a prompt makes no logits, so its ids can lie here. Recall's empty slots use the float before.
    logits = floats(max(vocabulary_size, LONGEST_CONTEXT // 2) + BLOCK) + 4
    x, normed, change = floats(width), floats(width), floats(width)
    values, read = floats(width + BLOCK), floats(width + BLOCK)  # attend works in whole blocks from each head's start
    key_bytes = 4 * BLOCK * blocks(key_width)
    queries, features = allocate(3 * key_bytes), allocate(12 * key_width)  # the keys and gates follow the queries
    hidden, scores = floats(widest), floats(experts)
    narrowed, narrowed_norm = (allocate(NARROW_VALUES + 2 * BLOCK * blocks(count)) for count in (widest, width))
    factors = array("f", (1, 0, 0))
    scratch.append(factors)
    one = address_of(factors)
    confidence, later_expert = one + 4, one + 8

    def multiply(out: int, matrix: int, source: int = 0) -> None:
        """out = matrix @ source. Products want their input narrowed; with no source, it is the latest norm's."""
        if source:
            emit(narrow, narrowed, source, mem8[matrix + TENSOR_COLUMN_BLOCKS])
        kernel = multiply_int4 if mem8[matrix + TENSOR_BITS] == 4 else multiply_int8
        emit(kernel, out, matrix, narrowed if source else narrowed_norm)

    def norm(gain: int, bias: int, shift: int = 0) -> None:
        emit(layer_norm, normed, x, gain, bias, width)
        if shift:
            emit(token_shift, normed, floats(width, state), shift)
        emit(narrow, narrowed_norm, normed, blocks(width))

    def add_change(gain: int = one) -> None:
        emit(add_scaled, x, change, gain, blocks(width))

    def feed_forward(up: int, down: int, gain: int = one) -> None:
        multiply(hidden, up)
        emit(gelu, hidden, mem16[up + TENSOR_ROW_BLOCKS])
        multiply(change, down, hidden)
        add_change(gain)

    def branch(choice: int, plan_expert: "Callable[[int], None]") -> None:
        """Only the expert with the highest score runs."""
        table = emit(route, scores, experts, choice, confidence, *[0] * experts) - experts
        exits = []
        for expert in range(experts):
            aim(table + expert + 1, len(schedule))
            plan_expert(expert)
            exits.append(emit(jump, 0))
        for after_jump in exits:
            aim(after_jump, len(schedule))

    def layer(index: int, block: range) -> None:
        gc.collect()  # or the schedule's old copies would push each new one further up the heap
        gain, bias, decay, query, key, value, gate, output, feed_gain, feed_bias, up, down = block[:12]
        norm(gain, bias, shifts and block[12])
        multiply(queries, query)
        multiply(queries + key_bytes, key)
        multiply(queries + 2 * key_bytes, gate)
        multiply(values, value)
        emit(attention_features, features, queries, key_bytes, decay, key_width)
        for head in range(heads):
            first = 4 * head * head_values
            emit(attend, read + first, values + first, features + 12 * head * head_keys)
            emit(memories[index] + head * head_bytes, head_keys, blocks(head_values))
        multiply(change, output, read)
        add_change()

        norm(feed_gain, feed_bias, shifts and block[13])
        feed_forward(up, down)
        if not router_width:
            multiply(scores, block[12 + 2 * shifts])
            pairs = block[13 + 2 * shifts :]
            branch(
                later_expert if index else mailbox + EXPERT,
                lambda expert: feed_forward(pairs[2 * expert], pairs[2 * expert + 1], confidence),
            )

    head_bytes = 4 * head_keys * (1 + BLOCK * blocks(head_values))
    memories = [allocate(heads * head_bytes, state) for _ in range(layers)]

    (embedding,) = tensors(1)
    emit(look_up, x, embedding, mailbox + TOKEN)
    if positions:
        position = allocate(4, state)
        emit(look_up, change, tensors(1)[0], position, count_up, position, positions - 1)
        add_change()

    if router_width:
        expert_blocks = [tensors(12) for _ in range(experts)]
        up, up_bias, down, down_bias = tensors(4)
        emit(running_mean, normed, x, floats(width + BLOCK, state), blocks(width))
        multiply(hidden, up, normed)
        emit(add_bias, hidden, up_bias, relu, hidden, router_width)
        multiply(scores, down, hidden)
        emit(add_bias, scores, down_bias)

        def every_layer(expert: int) -> None:
            for index in range(layers):
                layer(index, expert_blocks[expert])

        branch(mailbox + EXPERT, every_layer)
    else:
        for index in range(layers):
            layer(index, tensors(13 + 2 * shifts + 2 * experts))

    norm(*tensors(2))
    head = embedding if mem32[TIED_HEAD_AT] else tensors(1)[0]
    if window:
        signals, recalled = floats(RECALL_SIGNALS), floats(window)
        slots, keys = allocate(window * RECALL_SLOT_SIZE, state), allocate(window * RECALL_KEY_SIZE, state)
        multiply(signals, tensors(1)[0])
        emit(recall_note, signals, slots, keys, window, mailbox + TOKEN)

    # A prompt's tokens go no further.
    aim(emit(take_prompt_token, mailbox, 0), 0)
    emit(0)

    multiply(logits, head)
    if window:
        emit(recall_score, recalled, signals, slots, keys, logits - 4, window)
        emit(recall_mix, recalled, slots, window, logits - 4)
    emit(sample, logits, vocabulary_size, mailbox, counts, 0)
    return schedule, logits, state, scratch
