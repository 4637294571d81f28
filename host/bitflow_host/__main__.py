"""Where the `bitflow` command starts."""

import signal


def main() -> None:
    """While Python loads the program and while it clears up, Ctrl-C ends it at once, with no traceback."""
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from bitflow_host import cli

    try:
        signal.signal(signal.SIGINT, handler)
        cli.main()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


if __name__ == "__main__":
    main()
