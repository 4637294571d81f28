"""The public name for holding a conversation. docs/python.md is the manual."""

from bitflow_host.client.conversation import Conversation

__all__ = ["Conversation"]
