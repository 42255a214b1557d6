"""JSON over HTTP for providers and agents' endpoints, and keeping secrets out of what is said about it."""

import asyncio
import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator

if TYPE_CHECKING:
    import ssl

    import httpx

MAX_REPLY_MB = 16
CONNECT_SECONDS = 10
EXCERPT = 400
HIDDEN = "[hidden]"
SECRET_NAME = re.compile(r"auth|key|token|secret|password|cookie|signature|credential", re.IGNORECASE)
_SHORTEST_SECRET = 4
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _address(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"\s", url):
        raise ValueError("expected an address such as http://localhost:8000/v1")
    return url


Address = Annotated[str, AfterValidator(_address)]


def public_address(url: str) -> str:
    """The address without its password or query, either of which may be a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in _LOOPBACK


def secrets_in(url: str) -> list[str]:
    parts = urlsplit(url)
    return [parts.password or "", *(value for _, value in parse_qsl(parts.query))]


def environment_secrets() -> list[str]:
    """What the user's own code could put in an exception's message."""
    return [value for name, value in os.environ.items() if SECRET_NAME.search(name) and len(value) >= 8]


def excerpt(text: str, secrets: Iterable[str] = ()) -> str:
    """Someone else's text, fit for an error message. Secrets go first, or a cut could leave half of one."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN).replace(json.dumps(secret)[1:-1], HIDDEN)
    text = re.sub(r"\bsk-[\w*-]{8,}|(?<=\bBearer )[\w.~+/=-]{8,}", HIDDEN, text)
    text = storable(" ".join(text.split()))
    return text if len(text) <= EXCERPT else text[:EXCERPT] + "..."


def storable(text: str) -> str:
    """JSON can carry lone surrogates and NUL, which databases and terminals refuse."""
    return text.encode(errors="replace").decode().replace("\0", "")


class NoReplyError(Exception):
    """The request may have arrived, but no whole reply came back."""


class UnreachableError(NoReplyError):
    """No connection was made, so nothing was sent."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    text: str


class Endpoint:
    """One address, over httpx's aiohttp transport.

    httpx's own transport takes three times the CPU time, and its pool is scanned whole on every request. A
    bare transport has nothing that would do harm here: no cookies to pass from one conversation to the next,
    and no redirects to carry secret headers to another address.
    """

    def __init__(self, url: str, timeout: float) -> None:
        import httpx
        from httpx_aiohttp import AiohttpTransport

        self._url = httpx.URL(url)
        self._timeout = timeout
        proxy = _proxy_for(url)
        self._transport = AiohttpTransport(
            verify=_certificates(), proxy=httpx.Proxy(proxy) if proxy else None, limits=httpx.Limits()
        )
        self._headers = {"content-type": "application/json", "accept": "application/json"}
        self._headers["user-agent"] = "policy-studio"
        if self._url.userinfo:
            login = f"{self._url.username}:{self._url.password}".encode()
            self._headers["authorization"] = f"Basic {b64encode(login).decode()}"

    async def post(self, body: object, headers: Mapping[str, str]) -> Reply:
        import aiohttp
        import httpx

        request = httpx.Request(
            "POST",
            self._url,
            content=json.dumps(body).encode(),
            headers=self._headers | {name.lower(): value for name, value in headers.items()},
            extensions={"timeout": {"connect": CONNECT_SECONDS}},
        )
        try:
            async with asyncio.timeout(self._timeout):
                return await _read(await self._transport.handle_async_request(request))
        except TimeoutError:
            raise NoReplyError(f"no reply within {self._timeout:g} s") from None
        except (httpx.HTTPError, aiohttp.ClientError, ValueError) as error:
            # The transport calls a dropped connection a ConnectError too, though the request was sent.
            cause = error.__cause__ or error
            if isinstance(cause, aiohttp.ClientConnectorError):
                raise UnreachableError(f"cannot connect ({cause.os_error})") from None
            if isinstance(error, httpx.ConnectTimeout | httpx.ProxyError):
                raise UnreachableError(f"cannot connect ({type(error).__name__})") from None
            raise NoReplyError(f"the connection broke ({type(cause).__name__})") from None

    async def aclose(self) -> None:
        await self._transport.aclose()


async def _read(response: "httpx.Response") -> Reply:
    data = bytearray()
    async with aclosing(response):
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > MAX_REPLY_MB << 20:
                raise NoReplyError(f"the reply is larger than the limit of {MAX_REPLY_MB} MB")
    return Reply(response.status_code, response.headers, data.decode("utf-8-sig", errors="replace"))


def _proxy_for(url: str) -> str | None:
    """From HTTPS_PROXY, NO_PROXY and their kin. No proxy could reach this machine's loopback."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxy = getproxies().get(parts.scheme) or getproxies().get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _certificates() -> "ssl.SSLContext":
    import httpx

    return httpx.create_ssl_context()
