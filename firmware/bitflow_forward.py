"""The forward pass, twin of the one in bitflow_exporter/network/.

It runs once, at boot, and writes down the kernel calls for a token.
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
    multiply,
    narrowed,
    next_tensors,
    scratch,
    state,
)
from kernels.attention import attend, attention_features
from kernels.control import perform, take_prompt_token
from kernels.narrowing import list_columns, narrow, narrow_squared_relu, widen
from kernels.norms import layer_norm, token_shift
from kernels.products import look_up
from kernels.recall import recall_keep_key, recall_mix, recall_note, recall_score
from kernels.sampler import sample
from kernels.shortlist import group_columns, guess_logits, jump_unless_cool, make_shortlist
from kernels.vectors import add_bias, add_vector, count_up, gelu, multiply_if, relu, running_mean
from layout import (
    ACCUMULATE,
    AS_LOGITS,
    BLOCK,
    BLOCK_NAMES_AT,
    DENSE_WIDTH_AT,
    DRAW_PART,
    EXPERT,
    EXPERT_WIDTH_AT,
    EXPERTS_AT,
    HEADS_AT,
    INT4_BY_COLUMN,
    KEY_WIDTH_AT,
    LABELS_AT,
    LABELS_PART,
    LAYERS_AT,
    LOGITS,
    LOGITS_PART,
    LONGEST_CONTEXT,
    MODEL_NAMES_AT,
    POSITIONS_AT,
    RECALL_INPUT_AT,
    RECALL_KEY_SIZE,
    RECALL_SIGNALS,
    RECALL_SLOT_SIZE,
    RECALL_SLOTS,
    RECALL_WINDOW_AT,
    ROUTER_WIDTH_AT,
    SAMPLE_PART,
    SHORTLIST_BITS,
    SQUARED_RELU_AT,
    TENSOR_COLUMN_BLOCKS,
    TENSOR_FORM,
    TIED_HEAD_AT,
    TOKEN,
    TOKEN_SHIFT_AT,
    TRUNK_PART,
    VALUE_WIDTH_AT,
    VOCABULARY_SIZE_AT,
    WIDTH_AT,
)

if TYPE_CHECKING:
    from bitflow_schedule import Tensors


def trunk(mailbox: int, model: "Tensors", normed: int, hidden: int, rounded: int, one: int) -> None:
    """From the mailbox's token to the final hidden state, which it leaves in `normed`."""
    width, heads, key_width, value_width = mem32[WIDTH_AT], mem32[HEADS_AT], mem32[KEY_WIDTH_AT], mem32[VALUE_WIDTH_AT]
    router_width, window, shifts = mem32[ROUTER_WIDTH_AT], mem32[RECALL_WINDOW_AT], mem32[TOKEN_SHIFT_AT]
    width_blocks, key_bytes = blocks(width), 4 * BLOCK * blocks(key_width)

    x, scores, features = floats(width), floats(mem32[EXPERTS_AT]), allocate(8 * key_width)
    queries = allocate(3 * key_bytes)  # the keys and the gates follow them
    values, read = floats(max(width, value_width + BLOCK)), floats(value_width + BLOCK)  # attend runs on past a head
    confidence, length, followed = one + 4, one + 8, one + 12
    memory_bytes = 4 * key_width * (2 + BLOCK * blocks(value_width // heads))
    memories = [allocate(memory_bytes, state) for _ in range(mem32[LAYERS_AT])]  # the last queries, then the heads

    def norm(gain: int, bias: int, shift: int = 0) -> None:
        emit(layer_norm, normed, x, gain, bias, width)  # (width,)
        if shift:
            emit(token_shift, normed, allocate(2 * BLOCK * width_blocks, state), shift)

    def feed_forward(up: int, down: int, gain: int) -> None:
        size, is_sparse = mem8[down + TENSOR_COLUMN_BLOCKS], mem8[down + TENSOR_FORM] == INT4_BY_COLUMN
        multiply(hidden, up, normed)  # (dense_width,) or (expert_width,)
        if not mem32[SQUARED_RELU_AT]:
            emit(gelu, hidden, size)
        elif not is_sparse:
            emit(relu, hidden, size, multiply_if, hidden, hidden, size, one)
        emit(narrow_squared_relu if is_sparse else narrow, rounded, hidden, gain, size)
        multiply(x, down, rounded, ACCUMULATE)  # (width,)

    def layer(block: "Tensors", memory: int) -> None:
        norm(block.attention_gain, block.attention_bias, shifts and block.attention_shift)
        multiply(queries, block.query, normed)  # (key_width,)
        multiply(queries + key_bytes, block.key, normed)  # (key_width,)
        multiply(queries + 2 * key_bytes, block.gate, normed)  # (key_width,)
        multiply(values, block.value, normed)  # (value_width,)
        emit(attention_features, features, queries, key_bytes, block.decay, key_width, memory)  # (key_width, 2)
        emit(attend, read, values, features, memory + 4 * key_width, key_width // heads, value_width // heads, heads)
        emit(narrow, rounded, read, one, blocks(value_width))  # (value_width,)
        multiply(x, block.output, rounded, ACCUMULATE)  # (width,)

        norm(block.feed_gain, block.feed_bias, shifts and block.feed_shift)
        feed_forward(block.up, block.down, one)
        if not router_width:
            multiply(scores, block.router, normed)  # (experts,)
            choice = mailbox + EXPERT if memory == memories[0] else followed  # only the first layer's is reported
            for expert in each_expert(scores, choice, confidence):
                feed_forward(getattr(block, "up%d" % expert), getattr(block, "down%d" % expert), confidence)

    emit(look_up, x, model.embedding, mailbox + TOKEN)  # (width,)
    if mem32[POSITIONS_AT]:
        position = allocate(4, state)
        emit(look_up, hidden, model.position, position, add_vector, x, hidden, width_blocks)
        emit(count_up, position, mem32[POSITIONS_AT] - 1)
    if window:
        slots = allocate(4 + window * RECALL_SLOT_SIZE, state)
        mem32[mailbox + RECALL_SLOTS] = slots + 4
        emit(recall_note, slots, window, mailbox + TOKEN, length)  # the longest match, and the token that followed it
    if mem32[RECALL_INPUT_AT]:
        emit(look_up, hidden, model.recall_gain, length, look_up, values, model.embedding, followed)
        emit(multiply_if, hidden, values, width_blocks, length, add_vector, x, hidden, width_blocks)

    if router_width:  # as in the original, one router picks the block that serves as every layer
        emit(running_mean, hidden, x, floats(width + BLOCK, state), width_blocks)
        emit(narrow, rounded, hidden, one, width_blocks)
        multiply(hidden, model.router_up, rounded)  # (router_width,)
        emit(add_bias, hidden, model.router_up_bias, router_width, relu, hidden, blocks(router_width))
        emit(narrow, rounded, hidden, one, blocks(router_width))
        multiply(scores, model.router_down, rounded)  # (experts,)
        emit(add_bias, scores, model.router_down_bias, mem32[EXPERTS_AT])
        for _ in each_expert(scores, mailbox + EXPERT, confidence):
            block = next_tensors(BLOCK_NAMES_AT)
            for memory in memories:
                layer(block, memory)
    else:
        for memory in memories:
            layer(next_tensors(BLOCK_NAMES_AT), memory)
    norm(model.final_gain, model.final_bias)


def plan(mailbox: int, counts: int) -> "tuple[int, int, list[bytearray], list[bytearray]]":
    """Write down the trunk and what reads its result, as the parts that layout.py names.

    Returns the whole step's schedule, room for a prompt's ids, the state's buffers, and others to keep alive.
    """
    tokens, width, window, labels = (
        mem32[VOCABULARY_SIZE_AT],
        mem32[WIDTH_AT],
        mem32[RECALL_WINDOW_AT],
        mem32[LABELS_AT],
    )
    widest = max(width, mem32[VALUE_WIDTH_AT], mem32[DENSE_WIDTH_AT], mem32[EXPERT_WIDTH_AT], mem32[ROUTER_WIDTH_AT])
    model, width_blocks = next_tensors(MODEL_NAMES_AT), blocks(width)
    head = model.embedding if mem32[TIED_HEAD_AT] else model.head
    has_shortcut = mem8[head + TENSOR_FORM] == INT4_BY_COLUMN

    # Reading a prompt makes no logits, so its ids can lie here.
    mem32[mailbox + LOGITS] = logits = floats(max(tokens, LONGEST_CONTEXT // 2) + 1)
    normed, hidden = narrowed(width), floats(widest)
    # A list of columns takes three or four times the room of a plain narrowed vector.
    rounded = narrowed(max(widest, 4 * widest * mem32[SQUARED_RELU_AT], 3 * width * has_shortcut) + 5 * BLOCK)
    one = allocate(16)  # the trunk keeps three words of its own after it
    mem32[one] = 0x3F800000  # 1.0

    begin_part(mailbox + TRUNK_PART)
    trunk(mailbox, model, normed, hidden, rounded, one)
    if window:
        signals, recalled, slots = floats(RECALL_SIGNALS), floats(window), mem32[mailbox + RECALL_SLOTS] - 4
        keys = allocate(4 + window * RECALL_KEY_SIZE, state)
        multiply(signals, model.recall, normed)  # (RECALL_SIGNALS,)
        emit(recall_keep_key, signals, keys, window)
    if labels:
        emit(widen, hidden, normed, BLOCK * width_blocks)
        emit(running_mean, hidden, hidden, floats(width + BLOCK, state), width_blocks)  # (width,)

    begin_part(mailbox + LABELS_PART)
    if labels:
        emit(narrow, rounded, hidden, one, width_blocks)
        multiply(logits, model.label, rounded)  # (labels,)
        emit(add_bias, logits, model.label_bias, labels)

    def recall(shortlist: int) -> None:
        if window:
            emit(recall_score, recalled, signals, slots, keys, logits - 4, window, shortlist)  # (window,)
            emit(recall_mix, recalled, slots, logits - 4)

    begin_part(mailbox + LOGITS_PART)
    if has_shortcut:
        emit(list_columns, rounded, normed, width_blocks)
    multiply(logits, head, rounded if has_shortcut else normed, AS_LOGITS)  # (tokens,)
    recall(0)

    begin_part(mailbox + SAMPLE_PART)
    emit(sample, logits, tokens, mailbox, counts, 0)

    begin_part(mailbox + DRAW_PART)
    emit(perform, mem32[mailbox + LOGITS_PART], perform, mem32[mailbox + SAMPLE_PART])
    if has_shortcut:
        whole_head, shortlist = mem32[mailbox + DRAW_PART], allocate(SHORTLIST_BITS + 4 + tokens // 8)
        begin_part(mailbox + DRAW_PART)
        emit(jump_unless_cool, mailbox, whole_head, group_columns, rounded, normed, width_blocks, logits)
        emit(guess_logits, logits, head, rounded)  # (tokens,)
        emit(make_shortlist, shortlist, head, normed, rounded, logits, tokens, mailbox, counts, 0)
        recall(shortlist)
        emit(sample, logits, tokens, mailbox, counts, shortlist)

    emit(0)
    step = here()
    emit(perform, mem32[mailbox + TRUNK_PART], take_prompt_token, mailbox, step, 0)  # a prompt's tokens go no further
    emit(perform, mem32[mailbox + DRAW_PART])
    finish()
    return step, logits, state, scratch
