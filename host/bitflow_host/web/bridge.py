"""A WebSocket that moves bytes between one page and a board.

Binary messages are the board's bytes. The page's text messages are paces, or controls for an emulated board. Ours are
{"error": null} once the line is open, {"error": "why", "code": its code} before hanging up, and from an emulated board
{"seconds": how long it has run since the last one, "leds": 25 digits}.
"""

import asyncio
from contextlib import suppress

from aiohttp import WSCloseCode, WSMsgType, web

from bitflow_host.errors import BitFlowError
from bitflow_host.web.lines import Line, Pace

_LARGEST_MESSAGE = 2_000_000  # a hex of the whole flash
_REPORT_SECONDS = 0.02
_HEARTBEAT_SECONDS = 20  # a page that has gone without a word must not keep the board
_TAKEN = "Another page is using the board. Disconnect or close that one, then connect again."


class Bridge:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._owner: web.WebSocketResponse | None = None
        self._pace = Pace.IDLE

    async def serve_page(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=_LARGEST_MESSAGE, heartbeat=_HEARTBEAT_SECONDS, compress=False)
        await socket.prepare(request)
        with suppress(ConnectionError):
            try:
                await self._lend_board(socket)
            except BitFlowError as error:
                await socket.send_json({"error": str(error), "code": error.code})
        await socket.close()
        return socket

    async def hang_up(self, _: web.Application) -> None:
        if self._owner is not None:
            await self._owner.close(code=WSCloseCode.GOING_AWAY)

    async def _lend_board(self, socket: web.WebSocketResponse) -> None:
        if self._owner is not None:
            raise BitFlowError(_TAKEN, "board_taken")
        with self._line:
            self._owner, self._pace = socket, Pace.IDLE
            ways = [asyncio.create_task(way(socket)) for way in (self._to_page, self._to_board)]
            try:
                await next(asyncio.as_completed(ways))
            finally:
                for way in ways:
                    way.cancel()
                self._owner = None

    async def _to_page(self, socket: web.WebSocketResponse) -> None:
        await socket.send_json({"error": None})
        seconds, leds = 0.0, ""
        while True:
            turn = await self._line.read(self._pace)
            if turn.arrived:
                await socket.send_bytes(turn.arrived)
            seconds += turn.seconds
            if seconds >= _REPORT_SECONDS or (turn.leds and not leds):
                await socket.send_json({"seconds": seconds, "leds": turn.leds})
                seconds, leds = 0.0, turn.leds

    async def _to_board(self, socket: web.WebSocketResponse) -> None:
        async for message in socket:
            if message.type is WSMsgType.BINARY:
                await self._line.write(message.data)
            elif message.data in list(Pace):
                self._pace = Pace(message.data)
            elif message.type is WSMsgType.TEXT:
                await self._line.control(message.data)
