"""JSON over HTTP for providers and agents' endpoints, and keeping secrets out of what is said about it."""

import asyncio
import json
import os
import re
from collections.abc import Iterable, Mapping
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
    """One address, with a client for each request in flight.

    A shared httpx client scans its whole pool on every request, which is three times slower at 64 at once.
    Redirects are not followed: they would carry secret headers to another address.
    """

    def __init__(self, url: str, timeout: float) -> None:
        self._url = url
        self._timeout = timeout
        self._idle: list[httpx.AsyncClient] = []

    async def post(self, body: object, headers: Mapping[str, str]) -> Reply:
        import httpx

        client = self._idle.pop() if self._idle else self._client()
        try:
            async with asyncio.timeout(self._timeout):
                return await self._exchange(client, body, headers)
        except TimeoutError:
            raise NoReplyError(f"no reply within {self._timeout:g} s") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UnreachableError(f"cannot connect ({str(error) or type(error).__name__})") from None
        except httpx.HTTPError as error:
            raise NoReplyError(f"the connection broke ({type(error).__name__})") from None
        finally:
            # One conversation's session cookie must not reach the next.
            client.cookies.clear()
            self._idle.append(client)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    async def _exchange(self, client: "httpx.AsyncClient", body: object, headers: Mapping[str, str]) -> Reply:
        content = json.dumps(body).encode()
        headers = {"content-type": "application/json", **{k.lower(): v for k, v in headers.items()}}
        async with client.stream("POST", self._url, content=content, headers=headers) as response:
            data = bytearray()
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_REPLY_MB << 20:
                    raise NoReplyError(f"the reply is larger than the limit of {MAX_REPLY_MB} MB")
        return Reply(response.status_code, response.headers, data.decode("utf-8-sig", errors="replace"))

    def _client(self) -> "httpx.AsyncClient":
        import httpx

        parts = urlsplit(self._url)
        plain_local = parts.scheme == "http" and parts.hostname in _LOOPBACK
        return httpx.AsyncClient(
            verify=_certificates(),
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            trust_env=not plain_local,  # A company proxy cannot reach this machine's loopback.
        )


@cache
def _certificates() -> "ssl.SSLContext":
    import httpx

    return httpx.create_ssl_context()
