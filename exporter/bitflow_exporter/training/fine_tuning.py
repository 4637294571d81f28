"""Starting from a model that is already trained."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from bitflow_exporter.network.quantise import dequantised
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary, padded, sample_of
from bitflow_exporter.training.run import load_run
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import Config
from bitflow_host.model.shipped import load_model, model_path
from bitflow_host.model.vocabulary import Vocabulary


def starting_point(source: str, texts: Sequence[str]) -> tuple[Config, Vocabulary, dict[str, Tensor]]:
    """A run or a weights.bin, with its vocabulary changed just enough to spell the new text."""
    vocabulary: Vocabulary | None
    if model_path(source).is_dir():
        plan, checkpoint = load_run(Path(source))
        config, vocabulary, tensors = plan.config, plan.vocabulary, checkpoint.best
    else:
        weights = load_model(source)
        config, vocabulary, tensors = weights.config, weights.vocabulary, dequantised(weights)
    if vocabulary is None:
        return config, padded(learn_vocabulary(texts, config.vocabulary_size), config.vocabulary_size), tensors

    missing = {letter.encode() for letter in set().union(*texts) if vocabulary.encode(letter) == [vocabulary.unknown]}
    uses = Counter(token for text in sample_of(texts) for token in vocabulary.encode(text)) if missing else Counter()
    words = [piece for piece in vocabulary.pieces if len(piece.decode(errors="ignore")) > 1]
    if len(missing) > len(words) // 2:
        raise BitFlowError(f"The text has {len(missing):,} characters that {source} lacks. Train without --from.")
    old_ids = {piece: token for token, piece in enumerate(vocabulary.pieces)}
    least_used = sorted(words, key=lambda piece: uses[old_ids[piece]])[: len(missing)]
    changed = Vocabulary.of(set(vocabulary.pieces[: vocabulary.unknown]) - set(least_used) | missing)
    rows = [old_ids.get(piece, vocabulary.unknown) for piece in changed.pieces]
    return config, changed, tensors | {name: tensors[name][rows] for name in ("embedding", "head") if name in tensors}
