"""Count what a child would notice in a model's stories: their names, their subject, sameness, and loops.

    python benchmarks/story_quality.py [MODEL] [--show]

The stories are sampled in torch, at the model's default settings and by the board's rules. The prompts and the lists
below are model-written. No wording here is among the requests of the training recipe, and the names of UNSEEN are in
neither its stories nor its list of names.
"""

import re
import sys
from argparse import ArgumentParser
from collections import Counter
from itertools import cycle

from bitflow_exporter.notebook import LanguageModel

# fmt: off
COMMON = ["Oliver", "Grace", "Aisha", "Ember", "Noah", "Priya", "Mateo", "Yuki", "Fatima", "Freya", "Kwame", "Chloe"]
UNSEEN = [
    "Zorp", "Thandeka", "Oluwafunke", "Gráinne", "Xiaoling", "Tadeusz", "Ngozika", "Rangi", "Dilnoza", "Quispe",
    "Torbjørn", "Kazuhiro", "Mehwish", "Lwazi", "Anahera", "Gwilym", "Ahyoka", "Eyerusalem",
]
SUBJECTS = [
    "dragon", "kite", "robot", "penguin", "pirate", "volcano", "unicorn", "submarine", "hedgehog", "trumpet", "rocket",
    "wizard", "football", "tortoise", "lighthouse", "pancake", "dinosaur", "snowman", "koala", "tractor",
]
OPENINGS = [
    "One morning, {name} woke up early.", "There was once a child called {name}", "{name} had a red hat",
    "Once upon a time, there was a little dragon named {name}", "My friend {name} likes ",
]
REQUESTS = [
    "Write us a story about a {subject}", "Tell my class a story about {name} and her {subject}.",
    "would you make a story about a {subject}?", "I'd love a bedtime story about a brave {subject}!",
    "Invent a tale about a {subject} called {name}",
]
NO_NAMES = {"Mom", "Mum", "Mommy", "Mummy", "Dad", "Daddy", "Mama", "Papa", "Grandma", "Grandpa", "Mr", "Mrs", "Miss"}
OPENERS = {
    "later", "soon", "everyone", "together", "eventually", "sure", "thanks", "maybe", "please", "okay", "once",
    "suddenly", "finally", "wow", "hi", "hello", "yes", "yay", "oh", "ok", "ow", "ouch", "yuck", "yum",
}
# fmt: on
_STORY_OPENING = re.compile(r"\s*(Once|One |There |In a |It was|[A-Z][^\s]+ (and|was|had|is|the|lov|lik|wan|went|liv))")
_LOOP = re.compile(r"\b(.{2,80}?)\1\1|\b(\w[^.!?]{20,}[.!?])\s+\2", re.DOTALL)


def has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"\b{word}s?\b", text))


def last_half(text: str) -> str:
    return text[len(text) // 2 :]


def names_in(story: str, model_words: set[str]) -> list[str]:
    """Capitalised words that the stories never have in lower case, in order."""
    words = re.findall(r"\b[A-Z][^\W\d]+", story)
    return [word for word in words if word not in NO_NAMES and word.lower() not in model_words]


def slips(story: str, names: list[str]) -> bool:
    """A name that first comes in the last two thirds, with no word to bring it in, or that is a garbled earlier one."""
    firsts = {name: re.search(rf"\b{name}\b", story).start() for name in names}  # type: ignore[union-attr]
    for name, at in firsts.items():
        is_introduced = re.search(
            r"(named|called|name (is|was)|I am|I'm|friends?,?|Mrs?\.|(his|her|met) \w*,?) ?$", story[:at]
        )
        is_garbled = any(earlier < at and other[:3] == name[:3] for other, earlier in firsts.items())
        if not is_introduced and (is_garbled or at > len(story) / 3):
            return True
    return False


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("model", nargs="?", default="stories")
    parser.add_argument("--show", action="store_true", help="also print each story, to standard error")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--temperature", type=float)
    parser.add_argument("--penalty", type=float)
    given = parser.parse_args()
    model = LanguageModel(given.model)

    def write(prompts: list[str]) -> list[str]:
        seeded = enumerate(prompts, given.seed)
        return [model.start(prompt).write(600, given.temperature, given.penalty, seed) for seed, prompt in seeded]

    def report(title: str, stories: list[str], verdicts: list[bool]) -> None:
        print(f"{title}: {sum(verdicts)} of {len(verdicts)}", flush=True)
        for story, verdict in zip(stories, verdicts, strict=True) if given.show else ():
            print(f"[{title}: {verdict}] {story}\n", file=sys.stderr)

    names = (COMMON + UNSEEN) * 2
    prompts = [OPENINGS[(at + at // 30) % len(OPENINGS)].format(name=name) for at, name in enumerate(names)]
    stories = [prompt + story for prompt, story in zip(prompts, write(prompts), strict=True)]
    report("name kept", stories, [has_word(last_half(story), name) for name, story in zip(names, stories, strict=True)])

    asked = [
        (REQUESTS[(at + at // 20) % len(REQUESTS)], subject, name)
        for at, (subject, name) in enumerate(zip(SUBJECTS * 3, cycle(UNSEEN + COMMON)))
    ]
    prompts = [request.format(subject=subject, name=name) for request, subject, name in asked]
    stories = write(prompts)
    verdicts = [
        story.startswith("\n")
        and bool(_STORY_OPENING.match(story))
        and (has_word(story, subject) and has_word(story, name) if "{name}" in request else story.count(subject) > 1)
        for (request, subject, name), story in zip(asked, stories, strict=True)
    ]
    report("request met", [prompt + story for prompt, story in zip(prompts, stories, strict=True)], verdicts)

    stories = write([""] * 100)
    ordinary = {word for story in stories for word in re.findall(r"\b[a-z]+", story)}
    ordinary |= {piece.decode(errors="ignore").strip() for piece in model.vocabulary.pieces if piece.islower()}
    ordinary |= OPENERS
    casts = [names_in(story, ordinary) for story in stories]
    mains = Counter(Counter(cast).most_common(1)[0][0] for cast in casts if cast)
    print("commonest main characters in 100:", ", ".join(f"{name} {count}" for name, count in mains.most_common(3)))
    faults = [bool(_LOOP.search(story)) or slips(story, cast) for story, cast in zip(stories, casts, strict=True)]
    report("loop or slip", stories, faults)


if __name__ == "__main__":
    main()
