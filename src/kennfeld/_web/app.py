"""The routes and the guard put together, and served."""

import socket
from importlib.resources import files
from typing import Any, Literal

import uvicorn
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse

from kennfeld._errors import InputError
from kennfeld._model.model import Model
from kennfeld._report.pages import asset, render
from kennfeld._web import advising, api, downloads, exploring, fitting
from kennfeld._web.guard import Access, Guard
from kennfeld._web.replies import refuse
from kennfeld._web.workspace import SERVED, Fitted, Workspace

_SHARED = ("style.css", "figures.js", "plotly.min.js")
Asset = Literal["style.css", "figures.js", "plotly.min.js", "app.css", "page.js", "table.js", "model.js", "app.js"]


def create_app(model: Model | None = None, name: str = "model.kf", access: Access = Access()) -> FastAPI:  # noqa: B008
    # FastAPI's own pages for the description would load their scripts from another site.
    app = FastAPI(title="kennfeld", version="1", docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.workspace = Workspace(Fitted(model, name) if model else None)
    app.add_middleware(Guard, access=access)
    for wrong in (InputError, RequestValidationError, UnicodeError):
        app.add_exception_handler(wrong, refuse)
    app.include_router(api.router)
    for step in (fitting, exploring, advising, downloads):
        app.include_router(step.router, include_in_schema=False)

    described = app.openapi

    def without_private_fields() -> dict[str, Any]:
        schema = described()
        schema["components"]["schemas"]["Advice"]["properties"].pop("_scales", None)
        return schema

    app.openapi = without_private_fields  # type: ignore[method-assign]

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        served = SERVED if model else ""
        return HTMLResponse(render("_web/index.html", served=served, most_bytes=access.most_upload_bytes))

    @app.get("/static/{file}", include_in_schema=False)
    def static(file: Asset) -> Response:
        content = asset(file) if file in _SHARED else (files("kennfeld._web") / "static" / file).read_bytes()
        return Response(content, media_type="text/css" if file.endswith(".css") else "text/javascript")

    return app


def listen(host: str, port: int) -> socket.socket:
    """Take the port before anything is announced, so that a busy one is one sentence and not a log."""
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from error
    # Connections inherit this. Without it, each answer's body waits 40 ms for its header to be acknowledged.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def server_for(app: FastAPI) -> uvicorn.Server:
    """Requests are not logged, since an address may hold the token."""
    options: dict[str, Any] = {"access_log": False, "log_level": "warning", "lifespan": "off", "ws": "none"}
    return uvicorn.Server(uvicorn.Config(app, **options, timeout_graceful_shutdown=2))
