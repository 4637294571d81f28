"""Write the chat model's training text: public prompts and the patterns of exchanges.toml, typed as children type.

Example: python recipes/chat/make_chat_data.py DATA_FOLDER -o chat.jsonl
"""

import json
import random
import re
import string
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from bitflow_exporter.text.corpus import read_corpus
from bitflow_host.errors import BitFlowError
from bitflow_host.files import refuse_to_overwrite, write_whole

REPERTOIRE = Path(__file__).with_name("exchanges.toml")
CONVERSATION_FILES = ("chat-everyday.jsonl", "chat-smalltalk.jsonl", "chat-terse.jsonl")
NAMES_FILE = "names.txt"

_LONGEST_PUBLIC_PROMPT = 70  # characters
_MOST_PUBLIC_SHARE = 0.55  # of a topic's prompts
_INNERMOST_CHOICE = re.compile(r"\(([^()]*)\)")
_LIST = re.compile(r"<(\w+)>")
_SHORTHAND = {
    "you": "u", "are": "r", "your": "ur", "you're": "ur", "please": "pls", "what": "wat", "because": "cos",
    "to": "2", "why": "y", "really": "rly", "people": "ppl", "friend": "freind", "know": "no", "don't": "do not",
    "i'm": "i am", "can't": "cannot", "so": "sooo", "mum": "mam", "favourite": "favrite", "something": "somthing",
}  # fmt: skip


@dataclass
class Topic:
    share: float
    patterns: list[str]
    replies: list[str]
    adopts: re.Pattern[str] | None
    is_serious: bool
    public_prompts: list[str] = field(default_factory=list)


class Writer:
    """Draws exchanges from the repertoire and the public prompts that its topics adopt."""

    def __init__(self, folder: Path, seed: int) -> None:
        repertoire = tomllib.loads(REPERTOIRE.read_text(encoding="utf-8"))
        self._random = random.Random(seed)
        self._lists: dict[str, str] = repertoire["words"]
        self.topics = {
            name: Topic(
                topic["share"],
                topic["prompts"].splitlines(),
                topic["replies"].splitlines(),
                re.compile(topic["adopts"]) if "adopts" in topic else None,
                topic.get("serious", False),
            )
            for name, topic in repertoire["topics"].items()
        }
        public = dict(_public_exchanges(folder, re.compile(repertoire["public"]["leave_out"])))
        for prompt, reply in public.items():
            for topic in self.topics.values():
                if topic.adopts and topic.adopts.search(f"{prompt} => {reply}"):
                    topic.public_prompts.append(prompt)
                    break
        self._words: list[str] = sorted({word for prompt in public for word in re.findall("[a-z]{3,}", prompt)})
        self._names: list[str] = [name for (name,) in read_corpus([folder / NAMES_FILE], "lines").documents]
        if not self._words:
            raise BitFlowError(f"The conversations in {folder} have no usable prompts. Give the folder of whole files.")

    def exchanges(self, count: int) -> Iterator[tuple[str, str]]:
        topics = list(self.topics.values())
        for topic in self._random.choices(topics, [topic.share for topic in topics], k=count):
            yield self._as_typed(self._prompt(topic)), self._random.choice(topic.replies)

    def _prompt(self, topic: Topic) -> str:
        public = topic.public_prompts
        if self._chance(min(len(public) / 200, _MOST_PUBLIC_SHARE)):
            return self._random.choice(public)
        # A pattern with more choices needs more examples.
        weights = [(1 + pattern.count("|") + 8 * pattern.count("<")) ** 0.7 for pattern in topic.patterns]
        pattern = self._random.choices(topic.patterns, weights)[0]
        if topic.is_serious and self._chance(0.25):
            pattern = self._random.choice((f"<small_talk>( but| and|,|.|) {pattern}", f"{pattern} <rambling>"))
        return self._expand(pattern)

    def _expand(self, pattern: str) -> str:
        replaced = 1
        while replaced:
            pattern, replaced = _INNERMOST_CHOICE.subn(lambda found: self._random.choice(found[1].split("|")), pattern)
        return _LIST.sub(lambda found: self._entry(found[1]), pattern)

    def _entry(self, list_name: str) -> str:
        match list_name:
            case "name":
                name = self._random.choice(self._names)
                return name.title() if self._chance(0.5) else name
            case "word":
                return self._random.choice(self._words)
            case "number":
                return str(self._random.randrange(self._random.choice((15, 15, 100, 1000))))
            case "mash":
                keys = self._random.choice(("asdfghjkl", string.ascii_lowercase, string.printable[:94]))
                return "".join(self._random.choices(keys, k=self._random.randint(1, 10)))
        return self._expand(f"({self._lists[list_name]})")

    def _as_typed(self, prompt: str) -> str:
        words = prompt.rstrip(".?!").split() or [prompt]
        if len(words) > 3 and self._chance(0.15):  # so that one strange word does not hide the meaning
            words.insert(self._random.randrange(len(words) + 1), self._entry("word"))
        if self._chance(0.12):
            words.insert(0, self._entry("openers") + self._random.choice(("", "", ",")))
        if self._chance(0.1):
            words.append(self._entry("closers"))
        if self._chance(0.12):
            words = [_SHORTHAND.get(word, word) if self._chance(0.7) else word for word in words]
        text = " ".join(self._misspelt(word) if len(word) > 3 and self._chance(0.05) else word for word in words)
        text = text.replace("'", self._random.choices(("'", "", "’"), (10, 10, 1))[0])
        if self._chance(0.06):
            text = text.upper()
        elif self._chance(0.3):
            text = re.sub(r"^.|\bi\b", lambda found: found[0].upper(), text)
        return text + self._random.choices(("", "?", ".", "!", "!!!", "??"), (60, 18, 10, 8, 2, 2))[0]

    def _misspelt(self, word: str) -> str:
        at = self._random.randrange(1, len(word) - 1)
        this, following = word[at], word[at + 1]
        slip = self._random.choice(string.ascii_lowercase)
        dropped_doubled_swapped_or_wrong = (following, this, this * 2 + following, following + this, slip + following)
        return word[:at] + self._random.choice(dropped_doubled_swapped_or_wrong) + word[at + 2 :]

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability


def _public_exchanges(folder: Path, leave_out: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Each short sentence of each prompt, with the reply, which only helps to sort the sentence into a topic."""
    for prompt, reply, *_ in read_corpus([folder / name for name in CONVERSATION_FILES]).documents:
        for sentence in re.split(r"(?<=[.?!]) ", prompt.lower()):
            if sentence.isascii() and 0 < len(sentence) <= _LONGEST_PUBLIC_PROMPT and not leave_out.search(sentence):
                yield sentence, reply


def main(
    folder: Annotated[Path, typer.Argument(help=f"Holds {', '.join(CONVERSATION_FILES)} and {NAMES_FILE}.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .jsonl file to write.")],
    count: Annotated[int, typer.Option(min=1, max=5_000_000, help="How many exchanges to write.")] = 1_300_000,
    seed: int = 0,
) -> None:
    """Write the chat model's training text."""
    try:
        refuse_to_overwrite(output, [REPERTOIRE, *(folder / name for name in (*CONVERSATION_FILES, NAMES_FILE))])
        writer = Writer(folder, seed)
        lines = (json.dumps({"prompt": prompt, "reply": reply}) + "\n" for prompt, reply in writer.exchanges(count))
        write_whole(output, "".join(lines).encode())
    except BitFlowError as error:
        sys.exit(f"error: {error}")
    adopted = sum(len(topic.public_prompts) for topic in writer.topics.values())
    typer.echo(f"Wrote {count:,} exchanges on {len(writer.topics)} topics, using {adopted:,} public prompts.", err=True)


if __name__ == "__main__":
    typer.run(main)
