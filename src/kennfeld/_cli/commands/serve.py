import secrets
import socket
from pathlib import Path
from typing import Annotated

import typer

from kennfeld._cli.output import note
from kennfeld._errors import require_extra


def serve(
    model: Annotated[
        Path | None, typer.Argument(metavar="[MODEL]", help="A model to start with. Without one, fit in the page.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Any address but loopback requires a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="KENNFELD_TOKEN", help="What clients must show. If one is required, the default is random."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further name to answer to. This requires a token too.")
    ] = None,
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest table that the page takes.")] = 200,
) -> None:
    """Work in a browser, and answer other programs.

    They post to /api/predict and /api/recommend.

    Example: kennfeld serve concrete.kf
    """
    require_extra("web", "fastapi", "uvicorn")
    from kennfeld._model.loading import load_static
    from kennfeld._web.app import create_app, listen, server_for
    from kennfeld._web.guard import Access, is_exposed

    names = tuple(allow_host or ())
    made = secrets.token_urlsafe(24) if not token and is_exposed(host, names) else None
    access = Access(host, token or made, names, max_upload << 20)
    app = create_app(load_static(model) if model else None, str(model), access)
    with listen(host, port) as listening:
        name = socket.gethostname() if host in ("0.0.0.0", "::", "") else f"[{host}]" if ":" in host else host
        query = f"?token={made or 'YOUR_TOKEN'}" if access.token else ""
        note(f"Open http://{name}:{listening.getsockname()[1]}/{query} in a browser. Ctrl-C stops the server.")
        if is_exposed(host, names):
            note("Whoever has the token can read the model and rows of its history. Traffic is not encrypted.")
        server_for(app).run([listening])
