"""A micro:bit V2 on Unicorn, which boots any hex unmodified. docs/emulator.md is its manual."""

from bitflow_host.emulator.board import Microbit
from bitflow_host.emulator.pricing import Profile
from bitflow_host.emulator.serial_port import EmulatedSerial

__all__ = ["EmulatedSerial", "Microbit", "Profile"]
