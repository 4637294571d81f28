"""Talking to a board that runs the BitFlow server. docs/python.md is the manual."""

from bitflow_host.client.board import Board, emulated_port, open_board
from bitflow_host.client.exchange import ReplyLost
from bitflow_host.client.handshake import NotServing, PortShared, Refused
from bitflow_host.client.link import Disconnected
from bitflow_host.client.protocol import Choice, Guess, Info, Sampling, Token
from bitflow_host.client.reply import Reply

__all__ = [
    "Board",
    "Choice",
    "Disconnected",
    "Guess",
    "Info",
    "NotServing",
    "PortShared",
    "Refused",
    "Reply",
    "ReplyLost",
    "Sampling",
    "Token",
    "emulated_port",
    "open_board",
]
