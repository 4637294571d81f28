"""Train the `chat` model, on conversations that are drawn afresh as it goes.

Example: python recipes/chat/train_chat.py data -o runs/chat
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from random import Random

from conversation import Conversation
from repertoire import Repertoire

from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.recipe_command import data_of, run_recipe
from bitflow_exporter.text.batches import Example, ExampleMaker
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary
from bitflow_exporter.train import Recipe
from bitflow_exporter.training.plan import Options, Plan
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_exporter.training.task import Prepared
from bitflow_exporter.writer.fine_tuning import load_trained
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.model.vocabulary import LONGEST_PIECE, Vocabulary
from bitflow_host.model.weights import Template

PARENT, STEPS = Path(__file__).parents[1] / "parents" / "base-0.3.0.bin", 10_600
# A row is longer than recall's window, so that the model also learns to admit what has passed out of view.
WINDOW, _ROWS, _TIME = 432, 4, 512
_VOCABULARY_SIZE, _RATE = 1200, 0.7
_SAMPLE_CONVERSATIONS, _SCORED_CONVERSATIONS, _BYTES_A_TOKEN = 2000, 24, 5
# Replies are cut into phrases at these, and at the ends of sentences. Each phrase is one token.
_SHARED = (" tell a grown-up you trust", " talk to a grown-up you trust", " a joke, a riddle or a fun fact.")
_MEMORY_PHRASES = (" that your name is", " that you have", " that your favourite", " that you like")
_CUTS = re.compile(rf"({'|'.join(map(re.escape, _SHARED))})|(?<=[.?!:])(?= )|\{{facts\}}")


@cache
def repertoire_for(folder: Path) -> tuple[Repertoire, Random]:
    generator = Random(0)
    return Repertoire(folder, generator), generator


def phrases(repertoire: Repertoire) -> set[bytes]:
    """With so few tokens to a reply, recall's window holds twice as many turns, and training reads twice as many."""
    replies = [reply for topic in repertoire.topics.values() for reply in topic.replies.splitlines()]
    replies += [*repertoire.memory_replies.values(), *(telling.opening for telling in repertoire.tellings.values())]
    parts = {part for reply in replies for part in _CUTS.split(reply) if part and len(part.strip()) > 1}
    wrapped = (
        line for part in parts for line in textwrap.wrap(part.strip(), LONGEST_PIECE - 1, break_on_hyphens=False)
    )
    return {phrase.encode() for phrase in (*_MEMORY_PHRASES, *(f" {line.lstrip(', ')}" for line in wrapped))}


def read(options: Options) -> Corpus:
    """A sample, to learn the vocabulary from and to score the model on."""
    repertoire, generator = repertoire_for(data_of(options))

    def conversation() -> Document:
        turns = Conversation(repertoire, generator, lambda text: len(text) // _BYTES_A_TOKEN, WINDOW).turns(WINDOW)
        return tuple(text for turn in turns for text in turn)

    adopted = sum(len(topic.public_prompts) for topic in repertoire.topics.values())
    description = f"{len(repertoire.topics)} topics, with {adopted:,} public prompts."
    return Corpus([conversation() for _ in range(_SAMPLE_CONVERSATIONS)], description)


def _vocabulary(options: Options, corpus: Corpus) -> Vocabulary:
    prompts = [prompt for document in corpus.documents for prompt in document[::2]]
    required = {*phrases(repertoire_for(data_of(options))[0]), *(bytes([byte]) for byte in range(32, 127))}
    return learn_vocabulary(prompts, _VOCABULARY_SIZE, implies_spaces=True, required=required)


class ChatTask(WriterTask):
    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        scored = corpus.documents[:_SCORED_CONVERSATIONS]
        usual = super().prepare(options, replace(corpus, documents=scored)).plan
        start = load_trained(str(options.start_from or PARENT))
        is_going_on = start.config.recall_window == WINDOW  # from an earlier chat model, whose vocabulary stays
        vocabulary = start.vocabulary if is_going_on and start.vocabulary else _vocabulary(options, corpus)
        planned = replace(
            usual,
            fingerprint=corpus.fingerprint(),
            config=replace(usual.config, vocabulary_size=len(vocabulary), recall_window=WINDOW),
            vocabulary=vocabulary,
            template=Template((vocabulary.end,), (vocabulary.prompt_end,)),
            rows=_ROWS,
            time=_TIME,
            rate=_RATE / 2 if is_going_on else _RATE,
            dropout=0.0,
            held_out=scored,
            calibration=corpus.documents[-_SCORED_CONVERSATIONS:],
            allowed_words=(),  # the prompts have rude words, and the board must not let a reply repeat one
        )
        fitted, fit = fit_to_board(planned, may_narrow=False)
        return Prepared(fitted, start.with_vocabulary(vocabulary), fit)

    def example_maker(self, plan: Plan, profile: Profile) -> ExampleMaker:
        repertoire, generator = repertoire_for(data_of(plan.options))
        vocabulary, encode = plan.vocabulary, lru_cache(4096)(plan.vocabulary.encode)

        def turns() -> Iterator[tuple[str, str]]:
            most_tokens = generator.choice((_TIME, generator.randrange(_TIME), generator.randrange(_TIME // 4)))
            return Conversation(repertoire, generator, lambda text: len(encode(text)), WINDOW).turns(most_tokens + 1)

        def tell(_document: Document, _chance: Random) -> Example:
            example = Example([vocabulary.end], [False])
            for prompt, reply in turns():
                example.add([*encode(prompt), vocabulary.prompt_end], scored=False)
                example.add([*encode(reply), vocabulary.end], scored=True)
            return example

        return tell


def main() -> None:
    run_recipe("chat", Recipe(read, ChatTask()), "chat", PARENT, STEPS)


if __name__ == "__main__":
    main()
