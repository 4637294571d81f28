"""What a finished writer writes, and whether it should learn for longer."""

from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.sampling import is_copied
from bitflow_exporter.training.plan import Plan
from bitflow_exporter.training.task import Report, Runner, Sample
from bitflow_exporter.writer.closeness import Likeness
from bitflow_exporter.writer.profile import Profile
from bitflow_host.errors import remark
from bitflow_host.model.weights import Weights

_PROSE_TOKENS, _MOST_TOKENS, _LONGEST_PROMPT = 80, 400, 60
# Counts of samples, and the characters past which the fewest are enough.
_TO_SHOW, _TO_JUDGE_BY = (3, 10, 600), (6, 16, 1800)
_MOST_UNSOUND, _NEAR_ENOUGH = 1, 0.1


async def sample_of(runner: Runner, plan: Plan, corpus: Corpus, model: Weights, tokens: int, seed: int) -> Sample:
    """Only a conversation has a prompt."""
    prompt = plan.held_out[seed % len(plan.held_out)][0] if corpus.is_conversation else ""
    text, has_ended = await runner.write(model, prompt, tokens, seed)
    shown = text if has_ended else text.rpartition(" ")[0] or text  # the last word may be cut short
    return Sample(prompt[:_LONGEST_PROMPT], shown, has_ended, is_copied(text, corpus.texts()))


async def report_on(runner: Runner, plan: Plan, profile: Profile, model: Weights) -> Report:
    """Another round is wanted if the samples are short of the closeness asked for or, with none, are not sound."""
    likeness, wanted, tokens = Likeness(profile), plan.options.closeness, _tokens_for(plan, profile)
    fewest, most, characters = _TO_JUDGE_BY if plan.has_rounds else _TO_SHOW
    samples, unsound = list[Sample](), 0
    while len(samples) < fewest or (len(samples) < most and sum(len(each.text) for each in samples) < characters):
        samples.append(await sample_of(runner, plan, profile.corpus, model, tokens, seed=len(samples)))
        unsound += plan.has_rounds and wanted is None and not likeness.is_sound(samples[-1])
        if unsound > _MOST_UNSOUND and len(samples) >= _TO_SHOW[0]:
            break

    shown = samples[: _TO_SHOW[1]]
    copies = sum(each.is_copied for each in shown)
    message = f"{copies} of these {len(shown)} are copied whole from the text."
    if profile.has_spare:
        return Report(shown, [remark(message, "copies", copies=copies, samples=len(shown))])
    found = round(likeness.closeness(each.text for each in samples), 2)
    message += f" Its --closeness is {found:.2f}, where 0 is its own words and 1 is just like yours."
    wants_more = unsound > _MOST_UNSOUND or found < (wanted or 0) - _NEAR_ENOUGH
    remarks = [remark(message, "copies", copies=copies, samples=len(shown))]
    return Report(shown, remarks, wants_more, found if wanted is None else wanted)


def _tokens_for(plan: Plan, profile: Profile) -> int:
    """Enough to end an item, so that its form can be seen."""
    if not profile.corpus.is_list:
        return _PROSE_TOKENS
    return min(max(len(plan.vocabulary.encode(text)) for text, *_ in plan.held_out) * 3 // 2 + 4, _MOST_TOKENS)
