"""The one error type that users see."""


class BitFlowError(Exception):
    """Something the user can put right. The message names the cause and the next step."""
