"""What the page may ask of the trainer, as JSON. A request gets any news as it goes, then a result or a problem."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from bitflow_exporter.browser import reading, training, trying
from bitflow_exporter.browser.graphs import Graphs
from bitflow_exporter.browser.request import Request
from bitflow_host.build.firmware import Firmware
from bitflow_host.build.hexfile import build_hex
from bitflow_host.build.program import clean_program
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import load_model
from bitflow_host.model.weights import NewerFormat, Weights, pack, unpack, with_name

Json = dict[str, Any]

FIRMWARE_FILE = Path(__file__).with_name("firmware.json")  # the site adds it, as a browser cannot assemble kernels


class Requests:
    def __init__(self, graphs: Graphs, send: Callable[[Json], None]) -> None:
        self._graphs, self._send = graphs, send
        self._open: dict[int, Request] = {}

    async def receive(self, text: str) -> None:
        # A browser's strings can hold half a character, which this drops.
        message = json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="ignore"))
        if "stop" in message:
            if request := self._open.get(message["stop"]):
                request.is_stopped = True
            return
        number, given = message["id"], message["given"]
        request = self._open[number] = Request(self._graphs, lambda news: self._send({"id": number, "news": news}))
        try:
            if "model" in given:
                given["model"] = _weights(**given["model"])
            self._send({"id": number, "result": await _ANSWERS[message["request"]](request, **given)})
        except BitFlowError as error:
            self._send({"id": number, "problem": reading.for_the_page(error)})
        finally:
            del self._open[number]


@lru_cache(maxsize=4)
def _weights(shipped: str | None = None, weights: str = "") -> Weights:
    if shipped:
        return load_model(shipped)
    try:
        return unpack(b64decode(weights))
    except NewerFormat as error:
        raise BitFlowError("The model is from a newer BitFlow.", "other_version") from error
    except (BitFlowError, ValueError) as error:
        raise BitFlowError("The model is damaged.", "damaged_model") from error


async def _hex(_: Request, model: Weights, name: str, program: dict[str, str] | None = None) -> str:
    source = clean_program("Your program", program["text"].encode(errors="replace")) if program else None
    firmware = Firmware.from_json(FIRMWARE_FILE.read_text(encoding="utf-8")) if FIRMWARE_FILE.exists() else None
    return build_hex(with_name(model, name), source, firmware)


async def _weights_file(_: Request, model: Weights, name: str) -> str:
    return b64encode(pack(with_name(model, name))).decode()


_ANSWERS: dict[str, Callable[..., Any]] = {
    "read": reading.read,
    "tokens": reading.show_tokens,
    "train": training.train,
    "predict": trying.predict,
    "write": trying.write,
    "hex": _hex,
    "weights": _weights_file,
}
