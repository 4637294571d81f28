"""Talking to a board that runs the BitFlow server. docs/python.md is the manual."""

from bitflow_host.client.board import Board, emulated_port, open_board
from bitflow_host.client.handshake import NotServing, Refused
from bitflow_host.client.link import Disconnected
from bitflow_host.client.protocol import Info, Sampling, Token
from bitflow_host.client.reply import Reply, ReplyLost

__all__ = [
    "Board",
    "Disconnected",
    "Info",
    "NotServing",
    "Refused",
    "Reply",
    "ReplyLost",
    "Sampling",
    "Token",
    "emulated_port",
    "open_board",
]
