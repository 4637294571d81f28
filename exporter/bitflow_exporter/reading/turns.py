"""From who said what, to conversations in which a prompt and a reply take turns."""

from collections.abc import Sequence
from functools import lru_cache

from bitflow_exporter.reading.names import plain, side_of
from bitflow_exporter.reading.options import Document, Found, places
from bitflow_host.errors import BitFlowError

Turn = tuple[int, str, str]  # where it stands in the file, who speaks, and what they say


@lru_cache(256)
def is_aside(speaker: str) -> bool:
    """Whether this speaker is no side of the conversation."""
    return plain(speaker) in ("system", "developer", "tool", "function", "function call", "observation")


class Conversations:
    """Gathers a file's conversations, and where something had to be left out."""

    def __init__(self, unit: str) -> None:
        self.documents: list[Document] = []
        self._unit = unit
        self._asides = 0
        self._unpaired: list[int] = []

    def add(self, turns: Sequence[Turn], as_one: bool = True) -> None:
        """Unless `as_one`, each prompt and its reply make a conversation of their own."""
        spoken = [turn for turn in turns if not is_aside(turn[1])]
        self._asides += len(turns) - len(spoken)
        sides = self._sides(spoken)
        said: list[list[str]] = []  # what one side says in a row is one turn
        prompt_at = 0
        for place, speaker, text in spoken:
            side = sides[speaker]
            if not side and (not as_one or not text) and len(said) % 2:
                self._unpaired.append(prompt_at)
                said.pop()
            if not text:
                continue
            if side == len(said) % 2:
                said.append([text])
                prompt_at = place
            elif said:
                said[-1].append(text)
            else:
                self._unpaired.append(place)
        if len(said) % 2 or (turns and not said and not self._unpaired):
            self._unpaired.append(prompt_at or turns[0][0])
            del said[-1:]
        texts = tuple(map("\n".join, said))
        if not as_one:
            self.documents += zip(texts[::2], texts[1::2], strict=True)
        elif texts:
            self.documents.append(texts)

    def notes(self) -> list[str]:
        where = places(self._unit, sorted(set(self._unpaired)))
        if self._unpaired and not self.documents:
            raise BitFlowError(
                f"no prompt in it has a reply: see {where}. The user and the assistant must take turns, the user first."
            )
        asides = [f"Left out {self._asides:,} system or tool message(s)."] * bool(self._asides)
        return asides + [f"Left out a prompt with no reply, or a reply with no prompt, at {where}."] * bool(
            self._unpaired
        )

    def found(self, how: str) -> Found:
        return Found(self.documents, how, self.notes())

    def _sides(self, turns: Sequence[Turn]) -> dict[str, int]:
        speakers = list(dict.fromkeys(speaker for _, speaker, _ in turns))
        known = {speaker: side for speaker in speakers if (side := side_of(speaker)) is not None}
        if len(known) == len(speakers):
            return known
        if len(speakers) > 2:
            raise BitFlowError(
                f"{self._unit} {turns[0][0]} has {len(speakers)} speakers, such as {speakers[-1]!r}, and a model "
                "learns two sides. Call each of them user or assistant."
            )
        # Two people by name: whoever begins is the user. A, as against B, is such a name.
        answers_first = known.get(speakers[-1]) == 0 or (known.get(speakers[0]) == 1 and len(speakers[0]) > 1)
        return {speaker: place ^ (answers_first and len(speakers) > 1) for place, speaker in enumerate(speakers)}
