"""Joining `requests` to the page's worker, and the graphs to onnxruntime-web. This imports only under Pyodide."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

import numpy as np
from pyodide.ffi import JsException, to_js  # type: ignore[import-not-found]

from bitflow_exporter.browser import fetching
from bitflow_exporter.browser.graphs import Arrays, Graphs
from bitflow_exporter.browser.requests import Requests
from bitflow_host.errors import BitFlowError


def start(open_graph: Callable[[Any], Any], download: Callable[[str], Any], send: Callable[[str], None]) -> Requests:
    async def opened(graph: bytes) -> _WebGraph:
        return _WebGraph(await open_graph(to_js(graph)))

    async def downloaded(name: str) -> bytes:
        try:
            return bytes((await download(name)).to_bytes())
        except JsException as error:
            raise BitFlowError(f"{name} did not download. Check the network.", "not_downloaded") from error

    fetching.download = downloaded
    return Requests(Graphs(opened), lambda message: send(json.dumps(message, allow_nan=False)))


class _WebGraph:
    def __init__(self, session: Any) -> None:
        self._session = session
        self._turn = asyncio.Lock()  # a run frees the last one's results, and two requests can share a graph

    def zeros(self) -> Arrays:
        return {each.name: np.zeros(tuple(each.shape), each.type) for each in self._session.inputs}

    async def run(self, inputs: Arrays) -> Arrays:
        raw = [[name, array.dtype.name, list(array.shape), array.tobytes()] for name, array in inputs.items()]
        async with self._turn:
            results = await self._session.run(to_js(raw, create_pyproxies=False))
            return {
                name: np.frombuffer(data.to_bytes(), kind).reshape(tuple(shape)) for name, kind, shape, data in results
            }
