"""A conversation is the same whatever happens to the board along the way."""

from dataclasses import replace

import pytest

from bitflow_host.client import Board, Disconnected, ReplyLost, Sampling
from bitflow_host.client.conversation import Conversation
from bitflow_host.errors import BitFlowError
from faulty_port import CHAT_MODEL, VOCABULARY, FaultyPort
from random_models import random_tensors

LINES = ["hello", "the cat sat", "why|5|keep=0\n\x03", "and then"]


@pytest.fixture(scope="module")
def board():
    with Board(FaultyPort(CHAT_MODEL)) as board:
        yield board


@pytest.fixture(scope="module")
def undisturbed(board):
    replies = talk(Conversation(board, Sampling(seed=3), 20), LINES)
    assert len(replies[2]) > 3
    return replies


@pytest.fixture
def replays():
    return []


@pytest.fixture
def conversation(board, undisturbed, replays):
    """Two turns in."""
    conversation = Conversation(board, Sampling(seed=3), 20, replays.append)
    assert talk(conversation, LINES[:2]) == undisturbed[:2]
    return conversation


def talk(conversation, lines):
    return [[token.id for token in conversation.say(line)] for line in lines]


def test_a_kept_state_gives_the_reply_of_the_whole_conversation_read_at_once(board, undisturbed):
    whole = []
    for line, reply in zip(LINES[:3], undisturbed, strict=False):
        whole += [*VOCABULARY.encode(line), VOCABULARY.prompt_end, *reply]
    assert board.generate(whole + VOCABULARY.encode(LINES[3]), 20, Sampling(seed=6)).read().ids == undisturbed[3]


def test_a_turn_sends_only_itself_and_its_text_stays_text(board, conversation, replays):
    board.port.requests.clear()
    talk(conversation, LINES[2:3])
    assert (len(board.port.requests), replays) == (1, [])
    assert list(board.latest_reply.context[1:]) == [*VOCABULARY.encode(LINES[2]), VOCABULARY.prompt_end]


@pytest.mark.parametrize(
    "disturb",
    [
        lambda board: board.emulator.reset(),
        lambda board: board.port.spoil_token(2, board.port.reset_during),
        lambda board: board.ask("something else", 5).read(),
        lambda board: board.port.line_faults.append((b"S:", lambda line: b"")),
        lambda board: board.predict("something else"),
    ],
    ids=["reset between turns", "reset in mid-reply", "another request", "lost S: line", "a guess"],
)
def test_a_lost_state_is_rebuilt(board, conversation, undisturbed, replays, disturb):
    disturb(board)
    assert talk(conversation, LINES[2:]) == undisturbed[2:]
    assert replays == [2]


def test_damaged_text_that_was_already_told_is_not_hidden_by_a_second_attempt(board, conversation, undisturbed):
    board.port.forge_token(1, b"wrong")
    with pytest.raises(ReplyLost, match="lost on the way"):
        talk(conversation, LINES[2:3])
    assert talk(conversation, LINES[3:]) == undisturbed[3:]


def test_it_goes_on_after_the_cable_is_put_back(conversation, undisturbed):
    conversation.board = Board(FaultyPort(CHAT_MODEL))
    conversation.board.port.is_plugged_in = False
    with pytest.raises(Disconnected):
        talk(conversation, LINES[2:])
    conversation.board = Board(FaultyPort(CHAT_MODEL))
    assert talk(conversation, LINES[2:]) == undisturbed[2:]


def test_a_stopped_reply_replays_as_far_as_the_board_got(board, conversation, undisturbed, replays):
    tokens = conversation.say(LINES[2])
    next(tokens)
    tokens.close()
    assert 0 < len(conversation.turns[2].reply_ids) < len(undisturbed[2])
    talk(conversation, LINES[3:])
    board.ask("something else", 1).read()
    talk(conversation, ["a replay checks each turn"])
    assert (replays, len(conversation.turns)) == ([4], 5)


def test_a_line_that_is_too_long_changes_nothing(conversation, undisturbed, replays):
    with pytest.raises(BitFlowError, match="too long"):
        talk(conversation, ["a" * 3000])
    assert (talk(conversation, LINES[2:]), replays) == (undisturbed[2:], [])


def test_reset_forgets(conversation, undisturbed):
    conversation.reset()
    assert talk(conversation, LINES[:1]) == undisturbed[:1]


def test_a_board_with_another_model_is_noticed(conversation):
    conversation.board = Board(FaultyPort(replace(CHAT_MODEL, tensors=random_tensors(CHAT_MODEL.config, 9))))
    with pytest.raises(BitFlowError, match="model has changed"):
        talk(conversation, LINES[2:])
