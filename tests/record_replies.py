"""Remakes recorded_replies.json, which both the client and the page must read: python tests/record_replies.py

A byte is stored as the character of that number. What each reply means is worked out from the model's vocabulary.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from bitflow_host.client.protocol import (
    FORGET_REQUEST,
    INFO_REQUEST,
    Sampling,
    format_choose,
    format_predict,
    format_reply,
    format_request,
)
from bitflow_host.model.weights import Template
from bitflow_host.model.writing import Writer
from faulty_port import CHAT_MODEL, LABELS_MODEL, STORY_MODEL, VOCABULARY
from raw_board import RawBoard, ids_in

PATH = Path(__file__).with_name("recorded_replies.json")
ORIGINAL_PRESET = replace(STORY_MODEL, template=Template(after_prompt=(VOCABULARY.prompt_end,)))


def exchange(board, request):
    board.port.write(request)
    lines = [board.line()]
    while not re.fullmatch(rb"#\w{8}", lines[-1]):
        lines.append(board.line())
    return [line.decode("latin-1") for line in lines]


def record(name, board, request, call, arguments):
    lines, kind = exchange(board, request), exchange(board, INFO_REQUEST)
    entry = {"name": name, "info": "".join(f"{line}\r\n" for line in kind), "call": call, "arguments": arguments}
    return entry | {"request": request.decode("latin-1"), "reply": "".join(f"{line}\r\n" for line in lines)}, lines


def written(name, board, kind, text, wanted=lambda shown: True, call="ask"):
    for seed in range(200):
        request = (format_request if call == "ask" else format_reply)(text, 30, Sampling(seed=seed))
        if call == "reply":
            exchange(board, FORGET_REQUEST)
        entry, lines = record(name, board, request, call, {"text": text, "tokens": 30, "seed": seed})
        writer, ids = Writer(VOCABULARY, board.weights.template), ids_in(lines[-2].encode())
        writer.read(text)
        shown = "".join(writer.say(token, is_last=place == 30) for place, token in enumerate(ids, 1))
        if len(ids) > 3 and wanted(shown):
            return entry | {"kind": kind, "result": shown}
    raise RuntimeError(f"no seed gives {name}")


def guessed(name, board, kind, call, text, more):
    request = format_predict(text, more) if call == "predict" else format_choose(text, more)
    entry, lines = record(name, board, request, call, {"text": text, "count" if call == "predict" else "options": more})
    if call == "predict":
        fields = [line[2:].split(" ") for line in lines[:-2]]
        result = [[VOCABULARY.decode([int(id_)]).decode(errors="replace"), float(share)] for id_, share, *_ in fields]
    else:
        share, _, choice = lines[0][2:].encode("latin-1").decode().partition(" ")
        result = [unquote(choice) or None, float(share)]
    return entry | {"kind": kind, "result": result}


def answered(name, board, call, answer):
    request = (format_request if call == "ask" else format_reply)("hello", 30, Sampling(seed=0))
    entry, _ = record(name, board, request, call, {"text": "hello", "tokens": 30, "seed": 0})
    return entry | {"kind": "labels", "result": answer}


def damaged(entry, name, pattern, replacement):
    reply, count = re.subn(pattern, replacement, entry["reply"], count=1)
    assert count
    return {key: value for key, value in entry.items() if key != "result"} | {
        "name": name,
        "reply": reply,
        "error": "lost",
    }


def main():
    story, chat, preset = map(RawBoard, (STORY_MODEL, CHAT_MODEL, ORIGINAL_PRESET))
    labels, unsure = RawBoard(LABELS_MODEL), RawBoard(replace(LABELS_MODEL, threshold=1.0))
    entries = [
        written("escaped bytes", story, "text", "50% | é", lambda shown: "|" in shown and "\n" in shown),
        written("a character in two tokens", story, "text", "a", lambda shown: "é" in shown),
        written("the word READY", story, "text", "a", lambda shown: "READY" in shown),
        written("a leading space", story, "text", "the", lambda shown: shown.startswith(" ") and " cat" in shown),
        written("a space after the prompt", story, "text", "the ", lambda shown: shown[:1].isalpha()),
        written("the original preset", preset, "text", "the"),
        written("an answer", chat, "chat", "hello"),
        written("a reply", chat, "chat", "hello", call="reply"),
        guessed("every guess", story, "text", "predict", "the", 64),
        guessed("an option", story, "text", "choose", "the", ["5% | é"]),
        guessed("a label", labels, "labels", "choose", "hello", None),
        guessed("no label", unsure, "labels", "choose", "hello", None),
    ]
    refused, _ = record("a refusal", labels, format_predict("a", 1), "predict", {"text": "a", "count": 1})
    entries += [
        refused | {"kind": "labels", "error": "refused"},
        damaged(entries[3], "a lost letter", " cat", " ct"),
        damaged(entries[3], "a lost line", r"T:.*\n", ""),
        damaged(entries[3], "a lost check", r"#\w{8}\r\n", ""),
        damaged(entries[8], "a lost guess", r"P:.*\n", ""),
        damaged(entries[10], "a lost digit", r"\d ", " "),
        answered("a stored answer", labels, "ask", entries[10]["result"][0]),
        answered("no stored answer", unsure, "reply", "I don't know."),
    ]
    PATH.write_text(json.dumps(entries, indent=1) + "\n")


if __name__ == "__main__":
    main()
