"""Ending a child process that hangs. The engine can stall inside compiled code, where no timeout reaches."""

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

IDLE_SECONDS = 60
_LEAST_WORK = 0.01
"""The share of one core below which a process is idle. Slow work is never mistaken for a hang."""


@contextmanager
def killed_if_idle(
    process: subprocess.Popen[str], seconds: float = IDLE_SECONDS
) -> Iterator[threading.Event]:
    """The event is set if the process was killed for doing nothing for `seconds`."""
    import psutil

    over, hung = threading.Event(), threading.Event()

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            watched = psutil.Process(process.pid)
            watched.cpu_percent()
            while not over.wait(seconds):
                if watched.cpu_percent() < 100 * _LEAST_WORK:
                    hung.set()
                    process.kill()

    threading.Thread(target=watch, name="watchdog", daemon=True).start()
    try:
        yield hung
    finally:
        over.set()
