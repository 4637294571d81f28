"""The public names for a board's text. docs/python.md is the manual."""

from bitflow_host.client.protocol import printable

__all__ = ["printable"]
