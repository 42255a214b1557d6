"""Stopping a process the way that Ctrl-C does."""

import signal


def interrupt_when_told_to_stop() -> None:
    """Holds in a shell's background job too, which is started with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
