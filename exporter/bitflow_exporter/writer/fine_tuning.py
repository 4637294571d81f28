"""Starting from a model that is already trained."""

from pathlib import Path
from typing import NamedTuple

from bitflow_exporter.text.learn_vocabulary import is_filler, learn_vocabulary, padded
from bitflow_exporter.training.plan import BASE, MULTILINGUAL_BASE
from bitflow_exporter.training.task import Arrays
from bitflow_exporter.writer.adapting import able_to_spell, adapted, rows_for
from bitflow_exporter.writer.profile import Profile
from bitflow_host.errors import BitFlowError, Remark, remark
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.shipped import load_model, model_path, shipped_models
from bitflow_host.model.tensors import Role, tensors_of, weight_count
from bitflow_host.model.vocabulary import Vocabulary

# Shares of a text's words that are one token. In an English vocabulary, English has half and other languages next to
# none. In one that many languages share, each of them has from a twentieth to a quarter.
_FAMILIAR_SHARE, _FAMILIAR_SHARE_AMONG_MANY = 0.2, 0.05
_SMALL_MODEL = 100_000  # weights, which leave flash for more pieces


class Trained(NamedTuple):
    name: str
    config: Config
    vocabulary: Vocabulary | None  # an original file has none
    tensors: Arrays
    knows: tuple[str, ...]

    @property
    def is_own(self) -> bool:
        return self.name not in shipped_models()

    @property
    def is_multilingual(self) -> bool:
        return len(self._languages) > 1

    @property
    def knowledge(self) -> str:
        """In words, for a base."""
        languages = f"a little of {len(self._languages)} languages" if self.is_multilingual else "some English"
        return languages + ", and how names are spelt" * ("names" in self.knows)

    @property
    def _languages(self) -> set[str]:
        return set(self.knows) - {"names"}

    def knows_the_language(self, profile: Profile) -> bool:
        """The user's own model is taken to."""
        if self.vocabulary is None or self.is_own:
            return self.vocabulary is not None
        pieces, counted = set(self.vocabulary.pieces), profile.words(self.vocabulary)
        words = {word: count for word, count in counted.items() if len(word.decode().strip()) > 2}
        least = _FAMILIAR_SHARE_AMONG_MANY if self.is_multilingual else _FAMILIAR_SHARE
        return sum(count for word, count in words.items() if word in pieces) > least * sum(words.values())

    def with_vocabulary(self, vocabulary: Vocabulary) -> Arrays:
        if self.vocabulary is None:
            return self.tensors
        tables = [name for name, (role, _) in tensors_of(self.config).items() if role is Role.TOKEN_TABLE]
        return self.tensors | {name: rows_for(vocabulary, self.vocabulary, self.tensors[name]) for name in tables}

    def vocabulary_for(self, profile: Profile) -> Vocabulary:
        size = self.config.vocabulary_size
        if self.vocabulary is None:
            return padded(learn_vocabulary(profile.to_spell, size), size)
        if self.is_own:  # the user's programs may know its ids
            may_grow = self.config != ORIGINAL and weight_count(self.config) < _SMALL_MODEL
            spelling = able_to_spell(self.vocabulary, profile, may_grow)
            return padded(spelling, size) if self.config == ORIGINAL else spelling
        return adapted(self.vocabulary, profile, self.knows_the_language(profile), self.is_multilingual)

    def changes_in(self, new: Vocabulary) -> tuple[Remark, ...]:
        """What the owner of a model should know of the vocabulary that it will have."""
        if self.vocabulary is None or not self.is_own:
            return ()
        old_ids, new_ids = (
            {piece: token for token, piece in enumerate(each.pieces) if not is_filler(piece)}
            for each in (self.vocabulary, new)
        )
        added = b" ".join(sorted(new_ids.keys() - old_ids)).decode(errors="backslashreplace")
        dropped = len(old_ids.keys() - new_ids)
        moved = sum(new_ids.get(piece, token) != token for piece, token in old_ids.items())
        message = f"Every token keeps the id that it has in {self.name}."
        if added:
            message = (
                f"Added pieces for characters that {self.name} could not spell: {added[:80]}\n"
                f"To make room, {dropped} of its longer pieces went and {moved} moved. The rest keep their ids."
            )
        return (remark(message, "ids_changed", dropped=dropped, moved=moved),)


def base_for(profile: Profile) -> Trained:
    english = load_trained(BASE)
    return english if english.knows_the_language(profile) else load_trained(MULTILINGUAL_BASE)


def load_trained(source: str) -> Trained:
    """A run, a weights.bin or a shipped model."""
    if model_path(source).is_dir():
        from bitflow_exporter.training.run import load_run  # needs torch, which the browser lacks

        plan, checkpoint = load_run(Path(source))
        tensors = {name: each.numpy() for name, each in checkpoint.best.items()}
        trained = Trained(source, plan.config, plan.vocabulary, tensors, plan.knows)
    else:
        weights = load_model(source)
        tensors = {name: tensor.dequantise() for name, tensor in weights.tensors.items()}
        trained = Trained(source, weights.config, weights.vocabulary, tensors, weights.knows)
    if trained.config.labels:
        raise BitFlowError(f"{source} picks labels and cannot write, so it is no start for this. Leave out --from.")
    return trained
