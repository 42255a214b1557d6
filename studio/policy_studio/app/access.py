"""Who may reach the studio: this machine alone, or people who have signed in."""

import secrets
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from policy_generator.base.documents import read_text
from policy_generator.base.errors import InputError

SECRETS = Path(".streamlit", "secrets.toml")
LOOPBACK = ("127.0.0.1", "localhost", "::1")
DEFAULT_PROVIDER = "default"
BROWSER_COOKIE = "policy_studio_browser"
_A_YEAR = 365 * 24 * 3600
_PROVIDER_KEYS = ("client_id", "client_secret", "server_metadata_url")
# Should text ever be taken for markup, the browser still fetches nothing from elsewhere.
_CONTENT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


@dataclass(frozen=True)
class Access:
    url: str
    hosts: tuple[str, ...]
    providers: tuple[str, ...] = ()
    """Of OIDC. When there is one, every page needs sign-in."""


def read_access(folder: Path, address: str, port: int) -> Access:
    path = folder / SECRETS
    if auth := _auth_section(path):
        return _signed_in(auth, path)
    if address not in LOOPBACK:
        raise InputError(
            f"Serving {address} needs sign-in, or anyone who reaches it could read results and spend model "
            f"calls. Add an [auth] section for your OIDC provider to {path}, or leave out --address."
        )
    return Access(f"http://{f'[{address}]' if ':' in address else address}:{port}", LOOPBACK)


def _auth_section(path: Path) -> dict[str, Any] | None:
    try:
        auth = tomllib.loads(read_text(path, 1)).get("auth") if path.exists() else None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML ({error}). Fix that line.") from None
    return auth if isinstance(auth, dict) else None


def _signed_in(auth: dict[str, Any], path: Path) -> Access:
    named = {name: table for name, table in auth.items() if isinstance(table, dict) and "client_id" in table}
    providers = named or {DEFAULT_PROVIDER: auth}
    missing = [key for key in ("redirect_uri", "cookie_secret") if not auth.get(key)]
    missing += [key for table in providers.values() for key in _PROVIDER_KEYS if not table.get(key)]
    if missing:
        raise InputError(f"{path}: [auth] lacks {', '.join(missing)}. Add what is missing.")
    url = str(auth["redirect_uri"]).removesuffix("/oauth2callback")
    if url == auth["redirect_uri"] or not (host := _host(url)):
        raise InputError(f"{path}: write redirect_uri as https://YOUR-HOST/oauth2callback.")
    if not find_spec("authlib"):
        raise InputError('Sign-in needs Authlib. Install it with: pip install "policy-studio[auth]"')
    return Access(url, (*LOOPBACK, host), tuple(providers))


class Guard:
    """Refuses other sites: by Host against DNS rebinding, and by Origin against their scripts.

    Streamlit checks only WebSockets, and on meeting a strange Origin it looks up its own public address.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app = app
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _CONTENT_POLICY
                if headers.get("content-type", "").startswith("text/html"):
                    headers.append("Set-Cookie", _browser_cookie(scope))
            await send(message)

        if scope["type"] == "lifespan" or self._is_ours(Headers(scope=scope)):
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("The studio is not served under this name.", 403)(scope, receive, send)

    def _is_ours(self, headers: Headers) -> bool:
        own = f"//{headers.get('host', '')}"
        return _host(own) in self._hosts and _host(headers.get("origin", own)) in self._hosts


def _browser_cookie(scope: Scope) -> str:
    """Tells whose drafts are whose where nobody signs in. It grants nothing else."""
    known = HTTPConnection(scope).cookies.get(BROWSER_COOKIE, "")
    value = known if known.isascii() and known.isalnum() else secrets.token_hex(16)
    return f"{BROWSER_COOKIE}={value}; Max-Age={_A_YEAR}; Path=/; HttpOnly; SameSite=Lax"


def _host(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
