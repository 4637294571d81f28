"""The public names for finding a board. docs/python.md is the manual."""

from bitflow_host.client.ports import find_boards, open_port

__all__ = ["find_boards", "open_port"]
