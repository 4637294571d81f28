"""`predict`, `choose`, `reply` and `keep` on the board, against torch and from a program."""

import ast
from dataclasses import replace

import numpy as np
import pytest
import torch

from bitflow_exporter.notebook import LanguageModel
from bitflow_host.client import Board, Refused, Sampling
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template
from faulty_port import FaultyPort
from random_models import ALPHABET, random_model
from raw_board import TINY, RawBoard

VOCABULARY = Vocabulary.of([*ALPHABET, b" blue", b" sky", b" the", b" crap"], implies_spaces=True)
STORY = random_model(
    replace(TINY, vocabulary_size=len(VOCABULARY), recall_window=64, tied_head=False), vocabulary=VOCABULARY
)
CHAT = replace(STORY, template=Template((VOCABULARY.end,), (VOCABULARY.prompt_end,)))
FOLDED = replace(VOCABULARY, folds_case=True)
LABELS = random_model(replace(STORY.config, labels=150), vocabulary=FOLDED)
GREEDY = Sampling(temperature=0)


@pytest.fixture(scope="module")
def story():
    return Board(FaultyPort(STORY))


@pytest.fixture(scope="module")
def chat():
    return Board(FaultyPort(CHAT))


@pytest.mark.parametrize("text", ["The sky", 'He said "', "a cra"])
def test_predict_gives_torchs_likeliest_pieces(story, text):
    expected = [guess for guess in LanguageModel(STORY).start(text).likeliest(64) if guess[0].strip()][:20]
    guesses = [guess for guess in story.predict(text, 64) if guess.piece.strip()][:20]
    shares = dict(expected)
    common = [guess for guess in guesses if guess.piece in shares]
    assert len(common) >= 18 and guesses[0].piece == expected[0][0]
    assert [guess.probability for guess in common] == pytest.approx([shares[guess.piece] for guess in common], rel=0.02)


def test_predict_after_a_space_shares_out_the_chance_among_new_words(story):
    guesses = story.predict("The sky ", 64)
    assert {guess.piece for guess in guesses} == {"blue", "sky", "the", " ", "\n", ""}
    assert sum(guess.probability for guess in guesses) == pytest.approx(1, abs=0.01)  # less the rude word's


def chance_of(weights, text, spelling):
    state, chance = LanguageModel(weights).start(text), 1.0
    for token in weights.vocabulary.match(spelling.encode()):
        chance *= state.probabilities()[token]
        state.take(token)
    return chance


@pytest.mark.parametrize(
    ("weights", "text", "spellings"),
    [
        (STORY, "The sky is", {"blue": " blue", "sky": " sky", "!": "!"}),
        (STORY, "The sky is ", {"a b": " a b", "c|%": " c|%", "xyz": " xyz"}),
        (STORY, "", {"ab": " ab", "cd": " cd", "12": "12"}),
        (CHAT, "Well?", {"no": " no", "ok": " ok"}),
        (STORY, "ab cd ef " * 12, {"ab cd ef": " ab cd ef", "cd ef ab": " cd ef ab", "ef ab cd": " ef ab cd"}),
    ],
    ids=["one token", "several", "no text", "answers", "past recall's window"],
)
def test_choose_weighs_options_as_torch_does(story, chat, weights, text, spellings):
    chances = {option: chance_of(weights, text, spelling) for option, spelling in spellings.items()}
    best = max(chances, key=chances.get)
    choice = (chat if weights is CHAT else story).choose(text, list(spellings))
    assert choice == (best, pytest.approx(chances[best] / sum(chances.values()), abs=0.01))


def test_an_option_gets_no_credit_for_a_longer_one_that_starts_with_it(story):
    short, long = chance_of(STORY, "a", " blue"), chance_of(STORY, "a", " blue sky")
    assert story.choose("a", ["blue sky", "blue", "blue"]) == (
        "blue",
        pytest.approx(1 - long / short, abs=0.1 * long / short),
    )


def test_an_option_gets_credit_for_pieces_that_run_on_past_it():
    vocabulary = Vocabulary.of([*ALPHABET, b" a", b" a cat", b" a cat.", b" and", b" to", b" to be a", b" be"], True)
    weights = random_model(replace(STORY.config, vocabulary_size=len(vocabulary)), vocabulary=vocabulary)

    def chance(*spellings):
        return sum(chance_of(weights, "I", spelling) for spelling in spellings)

    def check(chances):
        best = max(chances, key=chances.get)
        assert board.choose("I", list(chances)) == (
            best,
            pytest.approx(chances[best] / sum(chances.values()), abs=0.01),
        )

    board = Board(FaultyPort(weights))
    check({"a": chance(" a", " a cat", " a cat."), "to be": chance(" to be", " to be a")})
    check({"a": chance(" a"), "a cat": chance(" a cat", " a cat.")})


def test_choose_gives_torchs_label_or_none():
    lines, network = ["Switch the LIGHT on", "x", "y z", "what is the time?"], LanguageModel(LABELS).network
    shares = []
    for line in lines:
        ids = torch.tensor([[FOLDED.end, *FOLDED.encode(line)]])
        shares.append(network.label_scores(ids, torch.arange(ids.shape[1])[None])[0, -1].softmax(-1).numpy()[:-1])
    threshold = float(np.median([share.max() for share in shares]))
    board = Board(FaultyPort(replace(LABELS, threshold=threshold)))
    for line, share in zip(lines, shares, strict=True):
        label = LABELS.labels[share.argmax()] if share.max() >= max(threshold, 1 - share.sum()) else None
        assert board.choose(line + " ") == (label, pytest.approx(share.max(), rel=0.02))

    few = np.argsort(-shares[0])[1:3]
    among = shares[0][few[0]] / (shares[0][few].sum() + 1 - shares[0].sum())
    assert board.choose(lines[0], [LABELS.labels[label] for label in few]) == (
        LABELS.labels[few[0]],
        pytest.approx(among, rel=0.03),
    )
    with pytest.raises(Refused, match="among this model's labels"):
        board.choose("a", ["label1", "other"])


def test_a_conversation_survives_whatever_comes_between_its_turns(chat):
    def talk(between):
        chat.forget()
        answers = []
        for line in ("Hi", "Yes", "Why"):
            answers.append((chat.reply(line, 4, GREEDY), chat.latest_reply.context))
            between()
        return answers

    undisturbed, expected = talk(lambda: None), LanguageModel(CHAT).start("Hi")
    assert undisturbed[0][0] == expected.write(4, temperature=0)
    expected.take(VOCABULARY.end)  # the answer was cut short
    assert undisturbed[1][0] == expected.read("Yes").write(4, temperature=0)
    assert talk(lambda: chat.choose("a", ["bc", "de"])) == talk(lambda: chat.ask("other", 2).read()) == undisturbed
    assert talk(chat.forget)[1:] != undisturbed[1:]


def test_a_kept_text_survives_guesses(story):
    whole = story.ask("Hi", 12, GREEDY).read().text
    parts = story.ask("Hi", 0, GREEDY).read().text
    for _ in range(2):
        story.predict("other")
        story.choose("other", ["a"])
        parts += story.ask("", 6, GREEDY, keep=True).read().text
    assert parts == whole and len(set(whole)) > 4


def test_a_model_without_recall_says_that_it_has_lost_its_text():
    board = Board(FaultyPort(random_model(replace(TINY, recall_window=0))))
    board.reply("a", 1)
    board.predict("b")
    with pytest.raises(Refused, match="no recall"):
        board.reply("c", 1)
    board.forget()
    board.reply("c", 1)


PROGRAM = b"""import bitflow, gc, sys
def show(value):
    print(repr(value))
show("".join(bitflow.generate("Hi", 6, temperature=0, keep=True)))
show(sorted(name for name in sys.modules if name.startswith("bitflow")))
show(bitflow.predict("The sky", 3))
show(bitflow.choose("The sky is", ["blue", "a sandwich"]))
show("".join(bitflow.generate(" the", 6, temperature=0, keep=True)))
show([bitflow.reply(line, 4, temperature=0) for line in "aa"])
bitflow.forget()
show(bitflow.reply("a", 4, temperature=0))
for call in '''generate(5) generate(b"a") generate("a"*2049) generate(tokens=-1) generate(tokens=1.5) generate(seed="1")
generate(temperature="hot") generate(penalty=-1) generate(top_k=None) generate(keep="yes") predict(None) predict("a",0)
predict("a",65) choose("a") choose("a","bc") choose("a",[]) choose("a",["b",""]) choose("a",[1]) choose(1,["b"])
reply(None) reply("a",tokens=2000)'''.split():
    try:
        eval("bitflow." + call)
        show(call)
    except ValueError:
        pass
show("all refused")
"""


def test_a_program_gets_the_same_answers_and_loads_only_what_it_calls(story):
    board = RawBoard(STORY, PROGRAM)
    start, modules, guesses, choice, more, replies, again, last = (
        ast.literal_eval(board.line().decode()) for _ in range(8)
    )
    assert not {"bitflow_guesses", "bitflow_memory"} & set(modules) and "bitflow_engine" in modules
    assert guesses == [(piece, pytest.approx(share, rel=1e-4)) for piece, share in story.predict("The sky", 3)]
    assert story.choose("The sky is", ["blue", "a sandwich"]) == (choice[0], pytest.approx(choice[1], rel=1e-4))
    assert start == story.ask("Hi", 6, GREEDY).read().text
    assert more == story.ask(" the", 6, GREEDY, keep=True).read().text
    story.forget()
    assert replies == [story.reply(line, 4, GREEDY) for line in "aa"] and again == replies[0] != replies[1]
    assert last == "all refused"


FULL_HEAP_PROGRAM = b"""import bitflow, bitflow_writer, gc
def choose():
    before = bitflow_writer.starts
    print((bitflow.choose("ab cd ef " * 12, ["ab c", "cd e", "ef a"]), bitflow_writer.starts - before))
choose()
gc.collect()
hoard = None
while gc.mem_free() > 2400:
    hoard = [hoard, bytes(100)]
choose()
"""


def test_choose_reads_its_text_once_or_with_a_full_heap_again_for_each_option():
    board = RawBoard(STORY, FULL_HEAP_PROGRAM)
    (roomy, readings), (cramped, cramped_readings) = (ast.literal_eval(board.line().decode()) for _ in range(2))
    assert roomy == cramped and (readings, cramped_readings) == (1, 3)
