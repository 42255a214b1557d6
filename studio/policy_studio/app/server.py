"""Starting Streamlit, with the settings that make it safe to leave running."""

import importlib
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from policy_generator.base.errors import InputError
from policy_studio.app import main
from policy_studio.app.access import SECRETS, Guard, read_access
from policy_studio.workflows.project.studio import Studio

SETTINGS = Path(__file__).parent / "assets" / "streamlit.toml"


def serve(studio: Studio, address: str, port: int, tell: Callable[[str], None]) -> str:
    """Block until interrupted, then return the URL that was served."""
    access = read_access(studio.folder, address, port)
    _check_free(address, port)

    @asynccontextmanager
    async def announce(_: object) -> AsyncIterator[None]:
        tell(f"The studio is at {access.url}. Ctrl+C stops it; sets and runs under way carry on.")
        # Otherwise the first person to press a button waits for this import.
        threading.Thread(
            target=importlib.import_module, args=("policy_generator.generate",), daemon=True
        ).start()
        if sys.stderr.isatty() and not access.providers:
            threading.Thread(target=webbrowser.open, args=(access.url,), daemon=True).start()
        yield

    app = st.App(
        partial(main.draw, main.Site(studio, access.providers)),
        lifespan=announce,
        middleware=[Middleware(Guard, hosts=access.hosts)],
    )
    chosen = {
        "server.address": address,
        "server.port": port,
        "server.allowedHosts": list(access.hosts),
        "secrets.files": [str(studio.folder / SECRETS)],
    }
    with suppress(KeyboardInterrupt):
        # Given here, they win over any config.toml or STREAMLIT_ variable that would loosen them.
        app.run(config=_dotted(tomllib.loads(SETTINGS.read_text(encoding="utf-8"))) | chosen)
    return access.url


def _check_free(address: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {address}, port {port}: {error.strerror}. Give another --port or --address."
        ) from None


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
