"""The dictionary's recipe, with a stand-in for its teacher."""

import importlib
import zlib
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch

from bitflow_exporter.labeller.dictionary import Dictionary, unit
from bitflow_host.model.credits import sources

MEANINGS = {"dog": "dog", "puppy": "dog", "hound": "dog", "bus": "bus", "coach": "bus", "cake": "cake", "hat": "hat"}
FILLERS = ["the", "a", "my", "is", "here", "see", "that", "big", "old"]


def teacher(lines):
    """Only the words of MEANINGS say much."""

    def vector(word):
        seed = zlib.crc32(MEANINGS.get(word, word).encode())
        return np.random.default_rng(seed).normal(size=32) * (1 if word in MEANINGS else 0.2)

    return torch.tensor(unit(np.array([sum(map(vector, line.split())) for line in lines]))).float()


@pytest.fixture
def recipe(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "recipes" / "dictionary")
    module = importlib.import_module("make_dictionary")
    for name, small in {"_WIDTH": 10, "_COMMON_WORDS": 3, "_READINGS": 30, "_LINES_A_STEP": 64}.items():
        monkeypatch.setattr(module, name, small)
    monkeypatch.setattr(module, "load_teacher", lambda _: teacher)
    monkeypatch.setattr(module, "word_counts", lambda _: dict.fromkeys([*MEANINGS, "bollocks"], 9))
    return module


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_word_that_no_sentence_has_gets_its_meaning_and_a_filler_counts_for_little(recipe, language, tmp_path):
    chance, nouns = Random(0), sorted(set(MEANINGS) - {"hound"})
    lines = [" ".join([*chance.sample(FILLERS, 3), chance.choice(nouns)]) for _ in range(60)]
    turn = '{"messages": [{"role": "user", "content": "%s"}, {"role": "assistant", "content": "a hat"}]}'
    for name in (name for source in sources("dictionary").values() for name in source.files):
        form = {".csv": "%s,label", ".tsv": "%s\tthe cake", ".jsonl": turn}.get(Path(name).suffix, "%s")
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(
            "prompt,reply\n" * name.endswith(".csv") + "\n".join(form % line for line in lines)
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sentences._FEWEST_READ", 300)
        recipe.main(tmp_path, language, tmp_path / "made.npz")

    made = Dictionary.from_bytes((tmp_path / "made.npz").read_bytes())
    dog, hound, coach, filler = (made.vectors[made.rows[word]] for word in ("dog", "hound", "coach", "the"))
    assert unit(hound) @ unit(dog) > 0.7 > 0.3 > unit(hound) @ unit(coach)
    assert np.linalg.norm(filler) < 0.6 * np.linalg.norm(dog)
    assert "bollocks" not in made.rows and len(made.unrelated) >= 90


def test_a_missing_file_is_named(recipe, tmp_path):
    with pytest.raises(SystemExit, match=r"lacks .*requests\.txt.*prepare\.py"):
        recipe.main(tmp_path, "en", tmp_path / "made.npz")
