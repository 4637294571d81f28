"""The forward pass, twin of network/model.py. It runs once, at boot, and writes down the kernel calls for a token.

A vector is the address of its floats, and a tensor the address of its record in flash.
"""

from typing import TYPE_CHECKING

from machine import mem8, mem32

from bitflow_schedule import (
    allocate,
    begin_part,
    blocks,
    each_expert,
    emit,
    finish,
    floats,
    here,
    next_tensors,
    scratch,
    state,
)
from kernels.attention import attend, attention_features
from kernels.control import perform, take_prompt_token
from kernels.products import look_up, multiply_int4, multiply_int8, narrow
from kernels.recall import recall_mix, recall_note, recall_score
from kernels.sampler import sample
from kernels.vectors import add_bias, add_scaled, count_up, gelu, layer_norm, relu, running_mean, token_shift
from layout import (
    BLOCK,
    BLOCK_NAMES_AT,
    DENSE_WIDTH_AT,
    EXPERT,
    EXPERT_WIDTH_AT,
    EXPERTS_AT,
    HEADS_AT,
    KEY_WIDTH_AT,
    LABELS_PART,
    LAYERS_AT,
    LOGITS,
    LOGITS_PART,
    LONGEST_CONTEXT,
    MODEL_NAMES_AT,
    NARROW_VALUES,
    POSITIONS_AT,
    RECALL_KEY_SIZE,
    RECALL_SIGNALS,
    RECALL_SLOT_SIZE,
    RECALL_WINDOW_AT,
    ROUTER_WIDTH_AT,
    SAMPLE_PART,
    TENSOR_BITS,
    TENSOR_COLUMN_BLOCKS,
    TIED_HEAD_AT,
    TOKEN,
    TOKEN_SHIFT_AT,
    TRUNK_PART,
    VOCABULARY_SIZE_AT,
    WIDTH_AT,
)

if TYPE_CHECKING:
    from bitflow_schedule import Tensors


def plan(mailbox: int, counts: int) -> "tuple[int, int, list[bytearray], list[bytearray]]":
    """Returns the schedule, room for a prompt's ids, the buffers of the recurrent state, and others to keep alive."""
    vocabulary_size, width, layers = mem32[VOCABULARY_SIZE_AT], mem32[WIDTH_AT], mem32[LAYERS_AT]
    heads, key_width, experts = mem32[HEADS_AT], mem32[KEY_WIDTH_AT], mem32[EXPERTS_AT]
    router_width, positions, window = mem32[ROUTER_WIDTH_AT], mem32[POSITIONS_AT], mem32[RECALL_WINDOW_AT]
    shifts, head_keys, head_values = mem32[TOKEN_SHIFT_AT], key_width // heads, width // heads
    widest = max(width, mem32[DENSE_WIDTH_AT], mem32[EXPERT_WIDTH_AT], router_width)

    # Reading a prompt makes no logits, so its ids can lie here. Recall's empty slots use the float before.
    mem32[mailbox + LOGITS] = logits = floats(max(vocabulary_size, LONGEST_CONTEXT // 2) + BLOCK) + 4
    x, normed, change = floats(width), floats(width), floats(width)
    values, read = floats(width + BLOCK), floats(width + BLOCK)  # attend works in whole blocks from each head's start
    key_bytes = 4 * BLOCK * blocks(key_width)
    queries, features = allocate(3 * key_bytes), allocate(12 * key_width)  # the keys and gates follow the queries
    hidden, scores = floats(widest), floats(experts)
    narrowed, narrowed_norm = (allocate(NARROW_VALUES + 2 * BLOCK * blocks(count)) for count in (widest, width))
    one = allocate(12)
    mem32[one] = 0x3F800000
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
        emit(gelu, hidden, mem8[down + TENSOR_COLUMN_BLOCKS])
        multiply(change, down, hidden)
        add_change(gain)

    def layer(index: int, block: "Tensors") -> None:
        norm(block.attention_gain, block.attention_bias, shifts and block.attention_shift)
        multiply(queries, block.query)
        multiply(queries + key_bytes, block.key)
        multiply(queries + 2 * key_bytes, block.gate)
        multiply(values, block.value)
        emit(attention_features, features, queries, key_bytes, block.decay, key_width)
        for head in range(heads):
            first = 4 * head * head_values
            emit(attend, read + first, values + first, features + 12 * head * head_keys)
            emit(memories[index] + head * head_bytes, head_keys, blocks(head_values))
        multiply(change, block.output, read)
        add_change()

        norm(block.feed_gain, block.feed_bias, shifts and block.feed_shift)
        feed_forward(block.up, block.down)
        if not router_width:
            multiply(scores, block.router)
            for expert in each_expert(scores, later_expert if index else mailbox + EXPERT, confidence):
                feed_forward(getattr(block, "up%d" % expert), getattr(block, "down%d" % expert), confidence)

    head_bytes = 4 * head_keys * (1 + BLOCK * blocks(head_values))
    memories = [allocate(heads * head_bytes, state) for _ in range(layers)]
    model = next_tensors(MODEL_NAMES_AT)

    begin_part(mailbox + TRUNK_PART)
    emit(look_up, x, model.embedding, mailbox + TOKEN)
    if positions:
        position = allocate(4, state)
        emit(look_up, change, model.position, position, count_up, position, positions - 1)
        add_change()

    if router_width:
        emit(running_mean, normed, x, floats(width + BLOCK, state), blocks(width))
        multiply(hidden, model.router_up, normed)
        emit(add_bias, hidden, model.router_up_bias, relu, hidden, router_width)
        multiply(scores, model.router_down, hidden)
        emit(add_bias, scores, model.router_down_bias)
        for _ in each_expert(scores, mailbox + EXPERT, confidence):
            block = next_tensors(BLOCK_NAMES_AT)
            for index in range(layers):
                layer(index, block)
    else:
        for index in range(layers):
            layer(index, next_tensors(BLOCK_NAMES_AT))

    norm(model.final_gain, model.final_bias)
    if window:
        signals, recalled = floats(RECALL_SIGNALS), floats(window)
        slots, keys = allocate(window * RECALL_SLOT_SIZE, state), allocate(window * RECALL_KEY_SIZE, state)
        multiply(signals, model.recall)
        emit(recall_note, signals, slots, keys, window, mailbox + TOKEN)

    begin_part(mailbox + LOGITS_PART)
    multiply(logits, model.embedding if mem32[TIED_HEAD_AT] else model.head)
    if window:
        emit(recall_score, recalled, signals, slots, keys, logits - 4, window)
        emit(recall_mix, recalled, slots, window, logits - 4)

    begin_part(mailbox + SAMPLE_PART)
    emit(sample, logits, vocabulary_size, mailbox, counts)

    begin_part(mailbox + LABELS_PART)

    emit(0)
    step = here()
    emit(perform, mem32[mailbox + TRUNK_PART], take_prompt_token, mailbox, step, 0)  # a prompt's tokens go no further
    emit(perform, mem32[mailbox + LOGITS_PART], perform, mem32[mailbox + SAMPLE_PART])
    finish()
    return step, logits, state, scratch
