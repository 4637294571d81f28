"""UARTE0 and the serial line to the laptop, at 115200 baud in board time."""

from collections import deque

from bitflow_host.emulator.peripheral import Chip, Peripheral
from bitflow_host.hardware import CYCLES_PER_SECOND, WIRE_BYTES_A_SECOND

BYTE_CYCLES = round(CYCLES_PER_SECOND / WIRE_BYTES_A_SECOND)

_STARTRX, _STOPRX, _STARTTX, _STOPTX = 0x000, 0x004, 0x008, 0x00C
_RXDRDY, _ENDRX, _TXDRDY, _ENDTX, _RXTO = 0x108, 0x110, 0x11C, 0x120, 0x144
_RXSTARTED, _TXSTARTED, _TXSTOPPED = 0x14C, 0x150, 0x158
_RX_POINTER, _RX_SIZE, _RX_AMOUNT, _TX_POINTER, _TX_SIZE, _TX_AMOUNT = 0x534, 0x538, 0x53C, 0x544, 0x548, 0x54C
_ENDRX_STARTRX = 5


class Uart(Peripheral):
    def __init__(self, chip: Chip, address: int) -> None:
        self.to_board: deque[int] = deque()
        self.from_board = bytearray()
        self.sent_at: deque[int] = deque()  # for each byte of from_board, the cycle at which its stop bit ended
        super().__init__(chip, address)

    def reset(self) -> None:
        super().reset()
        self._sending: deque[int] = deque()
        self._stop_when_sent = False
        self._receive_buffer: memoryview | None = None
        self._received = 0
        if self.to_board:  # the laptop goes on sending through a reset
            self.clock.after(BYTE_CYCLES, self._byte_arrived)

    def send_to_board(self, data: bytes) -> None:
        if data and not self.to_board:
            self.clock.after(BYTE_CYCLES, self._byte_arrived)
        self.to_board.extend(data)

    def drop_unsent(self) -> None:
        self.to_board.clear()
        self.clock.cancel(self._byte_arrived)

    def take_from_board(self, size: int) -> tuple[bytes, int | None]:
        """Up to `size` bytes that the board has sent, and the cycle at which the last of them left the wire."""
        data = bytes(self.from_board[:size])
        del self.from_board[:size]
        return data, max((self.sent_at.popleft() for _ in data), default=None)

    def start_task(self, task: int) -> None:
        if task == _STARTTX:
            self._start_sending()
        elif task == _STOPTX:
            self._stop_when_sent = bool(self._sending)
            if not self._sending:
                self.signal(_TXSTOPPED)
        elif task == _STARTRX:
            self._receive_buffer = self.memory.view(self.registers[_RX_POINTER], self.registers[_RX_SIZE])
            self._received = 0
            self.signal(_RXSTARTED)
        elif task == _STOPRX:
            self._end_receiving()
            self.signal(_RXTO)

    def _start_sending(self) -> None:
        data = self.memory.view(self.registers[_TX_POINTER], self.registers[_TX_SIZE])
        if data and not self._sending:
            self.clock.after(BYTE_CYCLES, self._byte_sent)
        self._sending.extend(data)
        self.signal(_TXSTARTED if data else _ENDTX)

    def _byte_sent(self) -> None:
        self.from_board.append(self._sending.popleft())
        self.sent_at.append(self.clock.now)
        if self._sending:
            self.clock.after(BYTE_CYCLES, self._byte_sent)
            return
        self.registers[_TX_AMOUNT] = self.registers[_TX_SIZE]
        self.signal(_TXDRDY, _ENDTX)
        if self._stop_when_sent:
            self.start_task(_STOPTX)

    def _byte_arrived(self) -> None:
        byte = self.to_board.popleft()
        if self.to_board:
            self.clock.after(BYTE_CYCLES, self._byte_arrived)
        if not self._receive_buffer:
            return  # nothing is listening, so the byte is lost
        self._receive_buffer[self._received] = byte
        self._received += 1
        self.signal(_RXDRDY)
        if self._received == len(self._receive_buffer):
            self._end_receiving()
            if self.shortcut(_ENDRX_STARTRX):
                self.start_task(_STARTRX)

    def _end_receiving(self) -> None:
        self.registers[_RX_AMOUNT] = self._received
        self._receive_buffer = None
        self.signal(_ENDRX)
