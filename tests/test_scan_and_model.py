"""The fast forms in torch against the plain ones that define them."""

import math

import pytest
import torch
from torch._inductor import config as inductor

from bitflow_exporter.network.forward import layer
from bitflow_exporter.network.loss import token_losses
from bitflow_exporter.network.model import Model
from bitflow_exporter.network.quantise import to_4_bits, to_4_bits_compensated, to_8_bits, with_4_bit_rounding
from bitflow_exporter.network.recall import longest_matches, match_lengths
from bitflow_exporter.network.routing import Routing
from bitflow_exporter.network.scan import chunked_scan, recurrence
from bitflow_exporter.training.presets import sized
from bitflow_exporter.writer.scoring import LARGEST_DOCUMENT, evaluate
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import ORIGINAL
from random_models import random_model
from raw_board import TINY

GATES = {
    "anywhere": torch.rand,
    "near 0": lambda shape: torch.rand(shape) * 1e-6,
    "near 1": lambda shape: 1 - torch.rand(shape) * 1e-6,
    "0 or 1": lambda shape: torch.rand(shape).round(),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("time", [1, 16, 75])
@pytest.mark.parametrize("gates", GATES)
def test_the_chunked_scan_is_the_recurrence(gates, time):
    keys, values = (2, 3, time, 5), (2, 3, time, 7)
    inputs = [torch.rand(keys) + 0.2, torch.rand(keys) + 0.2, torch.randn(values), GATES[gates](keys).logit(1e-9)]
    pull = torch.randn(values)
    results = []
    for scan in (recurrence, chunked_scan):
        query, key, value, gate = leaves = [tensor.clamp(max=30).requires_grad_() for tensor in inputs]
        read, state = scan(query, key, value, gate.sigmoid())
        results.append([read, state, *torch.autograd.grad((read * pull).sum() + state.sum(), leaves)])
    tolerance = 1e-4 if gates == "near 1" else 1e-2 if gates != "anywhere" else 2e-3  # the scan's floor on gates
    for plain, fast in zip(*results, strict=True):
        torch.testing.assert_close(fast, plain, atol=tolerance, rtol=1e-3)


@pytest.mark.parametrize("experts", [1, 3, 8])
def test_routing_is_each_token_through_its_own_expert(experts):
    x, matrices = torch.randn(3, 50, 4, requires_grad=True), torch.randn(experts, 6, 4, requires_grad=True)
    routing = Routing(torch.randn(3, 50, experts) + torch.arange(experts))
    fast = routing.unsort(routing.project(routing.sort(x), matrices))
    plain = (matrices[routing.choice] @ x[..., None])[..., 0]
    torch.testing.assert_close(fast, plain)
    gradients = [torch.autograd.grad(result.square().sum(), (x, matrices)) for result in (fast, plain)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("past", [0, 17])
def test_match_lengths_by_their_definition(past):
    tokens, window = torch.randint(2, (40,)).tolist(), 12
    lengths = match_lengths(torch.tensor([tokens]), torch.arange(40)[None], window, past)[0]
    for now in range(past, 40):
        for then in range(40):
            matches = [n for n in range(min(then, 4) + 1) if tokens[then - n : then] == tokens[now + 1 - n : now + 1]]
            assert lengths[now - past, then] == (max(matches) if 0 <= now - then < window else -1)
    found, longest = (each[0].tolist() for each in longest_matches(torch.tensor([tokens]), lengths[None]))
    newest_best = [max(range(40), key=lambda then: (row[then], then)) for row in lengths.tolist()]
    assert found == [tokens[then] for then in newest_best] and longest == lengths.amax(1).tolist()


@pytest.mark.parametrize("config", [TINY, ORIGINAL], ids=["ours", "original"])
def test_the_loss_of_packed_and_long_rows_is_that_of_the_logits(config):
    model = Model.from_weights(random_model(config))
    documents = [torch.randint(6, (length,)) for length in (30, 1100, 9)]
    expected = [
        -model.logits(tokens[None, :-1])[0][0].log_softmax(-1).gather(1, tokens[1:, None])[:, 0] for tokens in documents
    ]
    row = [
        torch.cat(parts)[None]
        for parts in zip(*((d[:-1], torch.arange(len(d) - 1), d[1:]) for d in documents), strict=True)
    ]
    for is_training in (True, False):
        with torch.set_grad_enabled(is_training):
            torch.testing.assert_close(model(*row)[0][0], torch.cat(expected), atol=5e-3, rtol=0)


def test_bits_per_byte_counts_every_token_and_no_end_marker():
    weights, texts = random_model(TINY), ["a cat", "aa ab é"]
    model, vocabulary, bits = Model.from_weights(weights), weights.vocabulary, 0
    for text in texts:
        ids = vocabulary.encode(text)
        log_odds = model.logits(torch.tensor([[vocabulary.end, *ids]]))[0][0].log_softmax(-1)
        bits -= sum(log_odds[place, token].item() for place, token in enumerate(ids)) / math.log(2)
    score = evaluate(model, [(text,) for text in texts], vocabulary, weights.template)
    assert (score.bytes, score.unknown_characters) == (13, 1)
    assert score.bits_per_byte == pytest.approx((bits + 8 * len("é".encode())) / 13, abs=1e-3)


def test_text_that_a_model_cannot_spell_scores_worse_than_storing_it():
    weights = random_model(TINY)
    score = evaluate(Model.from_weights(weights), [("床前明月光" * 20,)], weights.vocabulary, weights.template)
    assert score.bits_per_byte > 8


def test_a_document_too_long_to_score_is_refused():
    weights = random_model(TINY)
    with pytest.raises(BitFlowError, match="--split passages"):
        evaluate(Model.from_weights(weights), [("a" * (LARGEST_DOCUMENT + 1),)], weights.vocabulary, weights.template)


def test_export_rounds_exactly_as_training_did():
    matrix = torch.randn(20, 30) * torch.rand(20, 1)
    torch.testing.assert_close(torch.from_numpy(to_4_bits(matrix).dequantise()), with_4_bit_rounding(matrix))
    assert (torch.from_numpy(to_8_bits(matrix).dequantise()) - matrix).abs().max() <= matrix.abs().max() / 253


def test_compensated_rounding_beats_plain_rounding_on_correlated_inputs():
    matrix, inputs = torch.randn(20, 32), torch.randn(500, 8) @ torch.randn(8, 32) + 0.3 * torch.randn(500, 32)
    plain, compensated = (
        (inputs @ (torch.from_numpy(to_4_bits_compensated(matrix, covariance).dequantise()) - matrix).T).norm()
        for covariance in (None, inputs.T @ inputs)
    )
    assert compensated < 0.6 * plain


def test_scoring_many_batches_side_by_side_gives_the_score_of_one(monkeypatch):
    weights, documents = random_model(TINY), [("a cat " * (1 + length % 7),) for length in range(60)]
    whole = evaluate(Model.from_weights(weights), documents, weights.vocabulary, weights.template)
    monkeypatch.setattr("bitflow_exporter.writer.scoring._TOKENS_A_BATCH", 64)
    shared = evaluate(Model.from_weights(weights), documents, weights.vocabulary, weights.template)
    assert shared.bits_per_byte == pytest.approx(whole.bits_per_byte, rel=1e-4) and shared.tokens == whole.tokens


def test_the_compiled_loss_is_the_plain_one_without_avx_512():
    model, tokens = Model(sized(width=8, layers=1, vocabulary_size=20)), torch.randint(20, (2, 32))
    given = tokens, torch.arange(32).expand(2, 32), tokens.roll(-1, 1)
    plain, *_ = model(*given)
    model.compile_parts()
    model._compiled = {token_losses: model._compiled[token_losses]}  # the rest would take a minute
    with inductor.patch({"cpp.simdlen": 256}):
        torch.testing.assert_close(model(*given)[0], plain, atol=1e-4, rtol=1e-4)


def test_a_layer_compiles_as_one_graph_that_serves_every_layer():
    """Each break in the graph slows a long run down, and nothing else would show it."""
    model, graphs = Model(sized(width=8, layers=2, vocabulary_size=20)), []

    def counting(graph, _inputs):
        graphs.append(graph)
        return graph

    model._compiled = {layer: torch.compile(layer, backend=counting, fullgraph=True)}
    tokens = torch.randint(20, (2, 16))
    model(tokens, torch.arange(16).expand(2, 16), tokens)
    assert len(graphs) == 1
