"""Who may talk to the server, and how much they may send."""

import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kennfeld._errors import InputError

UPLOAD_PATH = "/app/tables"
MOST_JSON_BYTES = 32 << 20
_COOKIE = "kennfeld_token"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # The address that the server listens on.
    token: str | None = None
    names: tuple[str, ...] = ()  # Further names by which clients reach it, as through a proxy.
    most_upload_bytes: int = 200 << 20

    def __post_init__(self) -> None:
        if self.token is None and is_exposed(self.host, self.names):
            raise InputError("A server that other machines can reach needs a token.")
        if self.token is not None and not re.fullmatch(r"[A-Za-z0-9._~+/=-]{12,}", self.token):
            raise InputError("A token needs at least 12 characters: letters, digits and . _ ~ + / = -")

    def answers_to(self, host: str) -> bool:
        """A hostile page can point a name of its own at this server, but never an address."""
        if not (found := re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", host.lower())):
            return False
        name = found[1] or found[2]
        if _is_loopback(name) or name in map(str.lower, self.names):
            return True
        own = name in (self.host.lower(), socket.gethostname().lower())
        return not _is_loopback(self.host) and (own or _address(name) is not None)

    def accepts(self, token: str) -> bool:
        return self.token is None or secrets.compare_digest(token.encode(errors="replace"), self.token.encode())


def is_exposed(host: str, names: tuple[str, ...]) -> bool:
    return bool(names) or not _is_loopback(host)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)


@dataclass(frozen=True)
class Guard:
    """Every request passes this before any route sees it."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, received = Request(scope), 0
        most = self.access.most_upload_bytes if scope["path"] == UPLOAD_PATH else MOST_JSON_BYTES
        too_large = f"That is more than the {most / 2**20:g} MB that this server takes. Use the command line for it."

        async def receive_counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise HTTPException(413, too_large)
            return message

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._intercept(request)
        if answer is None and (length := request.headers.get("content-length", "")).isdecimal() and int(length) > most:
            answer = _refusal(413, too_large)
        await (answer or self.app)(scope, receive_counted, send_marked)

    def _intercept(self, request: Request) -> Response | None:
        headers, access = request.headers, self.access
        host, origin = headers.get("host", ""), headers.get("origin")
        if not access.answers_to(host):
            return _refusal(403, "This server does not answer to that host name. Start it with --allow-host NAME.")
        # A page's images and scripts are fetched with no Origin, but browsers say where such a request is from.
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.scope["path"] != "/"
        if embedded or origin not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "Requests from other sites are refused.")
        if access.token and request.scope["path"] == "/" and access.accepts(request.query_params.get("token", "")):
            welcome = RedirectResponse("./", 303)  # The token leaves the address bar.
            secure = request.scope["scheme"] == "https"
            welcome.set_cookie(_COOKIE, access.token, httponly=True, samesite="lax", secure=secure)
            return welcome
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if not access.accepts(bearer if scheme.lower() == "bearer" else request.cookies.get(_COOKIE, "")):
            how = "Open /?token=TOKEN in a browser, or send the header 'Authorization: Bearer TOKEN'."
            return _refusal(401, f"This server needs its token. {how}", {"WWW-Authenticate": "Bearer"})
        return None


def _refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": reason}, status, headers)
