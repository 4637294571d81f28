"""What main.py calls. This file is not packed, so it runs even when the rest cannot be unpacked."""

from microbit import uart


def serve() -> None:
    uart.init(115200)
    try:
        import bitflow_serving
    except (OSError, MemoryError) as error:
        __import__("bitflow_damaged").complain(str(error))
    bitflow_serving.serve()
