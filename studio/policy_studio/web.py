"""JSON over HTTP for providers and agents' endpoints, and keeping secrets out of what is said about it."""

import asyncio
import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator

from policy_generator.base.errors import InputError

if TYPE_CHECKING:
    import ssl

    import httpx

MAX_REPLY_MB = 16
CONNECT_SECONDS = 10
EXCERPT = 400
HIDDEN = "[hidden]"
SECRET_NAME = re.compile(r"auth|key|token|secret|password|cookie|signature|credential", re.IGNORECASE)
VARIABLE = re.compile(r"\$\{(\w+)\}")
PLACEHOLDER = re.compile(r"\{\{\s*(previous\.[\w.\[\]-]+|[\w.]+)\s*\}\}")
TRY_LATER = "Try again later."
PROXY_ADVICE = "Check the proxy, and the user and password, in HTTPS_PROXY or HTTP_PROXY."
_PLAIN_HEADERS = ("accept", "accept-language", "content-type", "user-agent")
_BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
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


def read_headers(declared: Mapping[str, str], where: str) -> dict[str, str]:
    """With each `${NAME}` read from the environment."""
    headers = {}
    for name, template in declared.items():
        for variable in VARIABLE.findall(template):
            if not os.environ.get(variable, "").strip():
                raise InputError(
                    f"{where}: the header {name} needs the environment variable {variable}. Set it."
                )
        value = VARIABLE.sub(lambda found: os.environ[found[1]].strip(), template).strip()
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not (value.isascii() and value.isprintable()):
            raise InputError(
                f"{where}: the header {name!r} must be one line of ASCII. Check its name and value."
            )
        headers[name] = value
    return headers


def header_secrets(declared: Mapping[str, str]) -> list[str]:
    variables = [
        os.environ.get(name, "").strip() for text in declared.values() for name in VARIABLE.findall(text)
    ]
    return [*variables, *(text.strip().rpartition(" ")[2] for text in declared.values())]


def public_headers(declared: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value if is_public(value) or name.lower() in _PLAIN_HEADERS else HIDDEN
        for name, value in declared.items()
    }


def is_public(value: str) -> bool:
    """Whether it only says where a value comes from, as in `Bearer ${TOKEN}`."""
    return bool(re.fullmatch(rf"([A-Za-z]+[ =])?({VARIABLE.pattern}|{PLACEHOLDER.pattern})", value))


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

    def __init__(self, cause: str, advice: str = TRY_LATER) -> None:
        super().__init__(cause)
        self.advice = advice


class UnreachableError(NoReplyError):
    """No connection was made, so nothing was sent."""


def no_reply(error: BaseException, seconds: float) -> NoReplyError:
    """Why, from the names of the errors that HTTP clients and SDKs wrap in one another."""
    import ssl

    if type(error) is TimeoutError:
        return NoReplyError(f"no reply within {seconds:g} s", 'Try again later, or raise "timeout".')
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    names = " ".join(type(link).__name__ for link in chain)
    if untrusted := [link for link in chain if isinstance(link, ssl.SSLCertVerificationError)]:
        return UnreachableError(
            f"its certificate is not trusted ({getattr(untrusted[-1], 'verify_message', untrusted[-1])})",
            "Add your network's authority to the system's store, or name its PEM file in SSL_CERT_FILE.",
        )
    if "Proxy" in names:
        said = getattr(chain[-1], "status", None) or chain[-1]  # aiohttp's own text would show the login.
        return UnreachableError(f"the proxy did not connect ({said})", PROXY_ADVICE)
    if re.search(r"Connector|ConnectTimeout|ConnectionRefused|gaierror|SSLError|EndpointConnection", names):
        cause = str(chain[-1]) if isinstance(chain[-1], OSError) else ""
        return UnreachableError(
            f"cannot connect ({cause or type(chain[-1]).__name__})",
            "Check the address, and that the server is up.",
        )
    if "Credential" in names:
        return UnreachableError(str(chain[-1]), "Check the AWS profile.")
    return NoReplyError(f"the connection broke ({type(chain[-1]).__name__})")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def redirect(self) -> str:
        """Where a 3xx points, without its query, which may repeat a key."""
        target = re.sub(r"[?#].*|(?<=//)[^/]*@", "", self.headers.get("location", "no address"))
        return f"HTTP {self.status}: redirected to {target}, and redirects are not followed"


class Endpoint:
    """One address, over httpx's aiohttp transport.

    httpx's own transport takes three times the CPU time, and its pool is scanned whole on every request. A
    bare transport has nothing that would do harm here: no cookies to pass from one conversation to the next,
    and no redirects to carry secret headers to another address.
    """

    def __init__(self, url: str) -> None:
        import httpx
        from httpx_aiohttp import AiohttpTransport

        self._url = httpx.URL(url)
        proxy = proxy_for(url)
        self._transport = AiohttpTransport(
            verify=certificates(url), proxy=httpx.Proxy(proxy) if proxy else None, limits=httpx.Limits()
        )
        self._headers = {"content-type": "application/json", "accept": "application/json"}
        self._headers["user-agent"] = "policy-studio"
        if self._url.userinfo:
            login = f"{self._url.username}:{self._url.password}".encode()
            self._headers["authorization"] = f"Basic {b64encode(login).decode()}"

    async def post(
        self, body: object, headers: Mapping[str, str], seconds: float, url: str | None = None
    ) -> Reply:
        """`url` is another path or query on the same server."""
        import aiohttp
        import httpx

        request = httpx.Request(
            "POST",
            url or self._url,
            content=json.dumps(body).encode(),
            headers=self._headers | {name.lower(): value for name, value in headers.items()},
            extensions={"timeout": {"connect": CONNECT_SECONDS}},
        )
        try:
            async with asyncio.timeout(seconds):
                return await _read(await self._transport.handle_async_request(request))
        except (TimeoutError, httpx.HTTPError, aiohttp.ClientError, ValueError) as error:
            raise no_reply(error, seconds) from None

    async def aclose(self) -> None:
        await self._transport.aclose()


async def _read(response: "httpx.Response") -> Reply:
    data = bytearray()
    async with aclosing(response):
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > MAX_REPLY_MB << 20:
                raise NoReplyError(f"the reply is larger than the limit of {MAX_REPLY_MB} MB")
            if data.endswith(b"\ndata: [DONE]\n\n"):  # Some servers hold a finished stream open.
                break
    return Reply(response.status_code, response.headers, data.decode("utf-8-sig", errors="replace"))


def proxy_for(url: str) -> str | None:
    """From HTTPS_PROXY, NO_PROXY and their kin. No proxy could reach this machine's loopback."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxy = getproxies().get(parts.scheme) or getproxies().get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def certificates(url: str) -> "ssl.SSLContext":
    """The system's authorities, certifi's, and those of any bundle that the environment names."""
    import ssl

    if not any(address.startswith("https:") for address in (url.lower(), proxy_for(url) or "")):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, and loading authorities takes time.
    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())
    for variable in _BUNDLES:
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(**{"capath" if Path(path).is_dir() else "cafile": path})
            except OSError:
                problem = f"{variable} names {path}, which is not a readable file of PEM certificates"
                raise InputError(f"{problem}. Correct it, or unset it.") from None
    return context
