"""What main.py calls. This file is not packed, so it can say what is wrong when the rest cannot be unpacked."""

from microbit import display, sleep, uart


def serve() -> None:
    uart.init(115200)
    try:
        import bitflow_serving
    except (OSError, MemoryError) as error:
        display.scroll(str(error), wait=False, loop=True)
        while True:
            print("ERR:%s" % error)
            while (uart.read(1) or b"") <= b" ":  # until a request starts
                sleep(1)
            while uart.read(1) not in (b"\r", b"\n"):
                pass
    bitflow_serving.serve()
