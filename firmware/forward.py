"""The forward pass. Its twin in torch is bitflow_exporter/network/forward.py, with the same functions.

One step of MicroPython costs as much as 250 multiply-adds, so the board does not run this file. The hex step does,
once, and each `emit` writes a kernel's call into the schedule that the board runs for every token.
A kernel's first argument is where its result goes, and `at` holds the buffers' addresses.
"""

from buffers import Buffers, Memory
from forward_original import through_chosen_block
from kernels.attention import attend, attention_features
from kernels.control import perform, stop_if_followed, take_prompt_token
from kernels.narrowing import multiply_squared_relu, narrow, widen
from kernels.norms import layer_norm, token_shift
from kernels.products import look_up
from kernels.recall import recall_keep_key, recall_mix, recall_note, recall_score
from kernels.sampler import sample, sample_from_guesses
from kernels.shortcut import group_columns, guess_logits
from kernels.vectors import add_bias, add_vector, count_up, gelu, multiply_if, relu, running_mean
from layout import (
    ACCUMULATE,
    AS_LOGITS,
    DRAW_PART,
    INT4_BY_COLUMN,
    INT4_FOR_GUESSES,
    LABELS_PART,
    LIST_POSITIVES,
    LOGITS_PART,
    ONE_AT,
    PROMPT_PART,
    SAMPLE_PART,
    TRUNK_PART,
)
from schedule import Schedule, Tensor, Tensors, blocks


class Forward(Schedule):
    at: Buffers

    def layer(self, block: Tensors, memory: Memory) -> None:
        """Gated linear attention, then a dense feed-forward block and one expert. Each adds to x."""
        at, config, emit, multiply = self.at, self.config, self.emit, self.multiply
        keys, values, heads = config.key_width, config.values, config.heads

        emit(layer_norm, at.normed, at.x, block.attention_gain, block.attention_bias)  # (width,)
        if config.token_shift:
            emit(token_shift, at.normed, memory.attention, block.attention_shift)
        multiply(at.query, block.query, at.normed)  # (keys,)
        multiply(at.key, block.key, at.normed)  # (keys,)
        multiply(at.gate, block.gate, at.normed)  # (keys,)
        multiply(at.value, block.value, at.normed)  # (values,)
        emit(attention_features, at.features, at.query, at.key - at.query, block.decay, keys, memory.query)
        emit(attend, at.read, at.value, at.features, memory.state, keys // heads, values // heads, heads)  # (values,)
        if memory.is_last and not config.labels:  # in a prompt, the rest serves only recall's keys and the next shift
            emit(stop_if_followed, at.mailbox, max(config.recall_window, 1), 0)
        emit(narrow, at.narrowed, at.read, ONE_AT, blocks(values))
        multiply(at.x, block.output, at.narrowed, ACCUMULATE)  # (width,)

        emit(layer_norm, at.normed, at.x, block.feed_gain, block.feed_bias)  # (width,)
        if config.token_shift:
            emit(token_shift, at.normed, memory.feed, block.feed_shift)
        self.feed_forward(block.up, block.down, ONE_AT)
        if config.expert_width:
            multiply(at.scores, block.router, at.normed)  # (experts,)
            for expert in self.each_expert(at.scores, memory.choice, at.confidence):
                self.feed_forward(getattr(block, f"up{expert}"), getattr(block, f"down{expert}"), at.confidence)

    def feed_forward(self, up: Tensor, down: Tensor, gain: int) -> None:
        at, emit, multiply = self.at, self.emit, self.multiply
        if down.form == INT4_BY_COLUMN:  # it reads only the columns that are not zero
            emit(multiply_squared_relu, at.hidden, up, at.normed, LIST_POSITIVES, at.narrowed, gain)
        else:
            multiply(at.hidden, up, at.normed)  # (dense_width,) or (expert_width,)
            if self.config.squared_relu:
                emit(relu, at.hidden, up.row_blocks)
                emit(multiply_if, at.hidden, at.hidden, up.row_blocks, ONE_AT)
            else:
                emit(gelu, at.hidden, up.row_blocks)
            emit(narrow, at.narrowed, at.hidden, gain, up.row_blocks)
        multiply(at.x, down, at.narrowed, ACCUMULATE)  # (width,)

    def trunk(self) -> None:
        """From the mailbox's token to the final hidden state. This alone moves the state on."""
        at, config, model, emit = self.at, self.config, self.model, self.emit
        self.embed()
        if config.router_width:
            through_chosen_block(self, at, self.layer)
        else:
            for block, memory in zip(self.blocks, at.memories, strict=True):
                self.layer(block, memory)

        if not config.mean_first:
            emit(layer_norm, at.normed, at.x, model.final_gain, model.final_bias)  # (width,)
        if config.labels:  # their mean is part of the state
            if not config.mean_first:
                emit(widen, at.x, at.normed, config.width)
            emit(running_mean, at.mean, at.x, at.label_sums, blocks(config.width))  # (width,)
        elif config.recall_window:
            self.multiply(at.signals, model.recall, at.normed)  # (RECALL_SIGNALS,)
            emit(recall_keep_key, at.signals, at.recall_keys, config.recall_window)

    def embed(self) -> None:
        at, config, model, emit = self.at, self.config, self.model, self.emit
        emit(look_up, at.x, model.embedding, at.token)  # (width,)
        if config.recall_window:
            emit(recall_note, at.slots, config.recall_window, at.token, at.match_length)  # also sets at.followed
        if config.recall_input:
            emit(look_up, at.hidden, model.recall_gain, at.match_length)
            emit(look_up, at.value, model.embedding, at.followed)
            emit(multiply_if, at.hidden, at.value, blocks(config.width), at.match_length)
            emit(add_vector, at.x, at.hidden, blocks(config.width))
        if config.positions:
            emit(look_up, at.hidden, model.position, at.position)
            emit(add_vector, at.x, at.hidden, blocks(config.width))
            emit(count_up, at.position, config.positions - 1)

    def logits(self) -> None:
        self.multiply(self.at.logits, self.model.head, self.at.normed, AS_LOGITS)  # (tokens,)
        self.recall()

    def recall(self) -> None:
        at, window = self.at, self.config.recall_window
        if window:
            self.emit(recall_score, at.recalled, at.signals, at.slots, at.recall_keys, at.logits, window)  # (window, 2)
            self.emit(recall_mix, at.logits, at.recalled, at.slots)

    def label_scores(self) -> None:
        at, config, model, emit = self.at, self.config, self.model, self.emit
        if config.mean_first:
            emit(layer_norm, at.normed, at.mean, model.final_gain, model.final_bias)
        else:
            emit(narrow, at.normed, at.mean, ONE_AT, blocks(config.width))
        self.multiply(at.logits, model.label, at.normed)  # (labels,)
        emit(add_bias, at.logits, model.label_bias, config.labels)

    def plan(self) -> None:
        """Write down the parts that layout.py names."""
        self.at = at = Buffers(self)
        emit = self.emit
        with self.part(TRUNK_PART) as trunk:
            self.trunk()
        with self.part(PROMPT_PART) as prompt:
            emit(perform, trunk)
            emit(take_prompt_token, at.mailbox, prompt)
        if self.config.labels:
            with self.part(LABELS_PART):
                self.label_scores()
            return

        with self.part(LOGITS_PART) as logits:
            self.logits()
        with self.part(SAMPLE_PART):
            emit(sample, at.mailbox, self.config.vocabulary_size)
        with self.part(DRAW_PART):
            if self.model.head.form == INT4_FOR_GUESSES:
                self.draw_from_guesses()
            else:
                emit(perform, logits)
                emit(sample, at.mailbox, self.config.vocabulary_size)

    def draw_from_guesses(self) -> None:
        """A shortcut through the head, which works out only the logits that could win the draw."""
        at, head, emit = self.at, self.model.head, self.emit
        emit(group_columns, at.groups, at.normed, head.column_blocks, at.logits)
        emit(guess_logits, at.logits, head, at.groups)  # (tokens,)
        self.recall()
        tokens = self.config.vocabulary_size
        emit(sample_from_guesses, at.mailbox, tokens, at.groups, head, at.normed, at.slots, at.recalled)
