"""The page's last step: everything that a user can take away."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response

from kennfeld._demo import dryer
from kennfeld._export import export
from kennfeld._report import write_advice, write_report
from kennfeld._report.pages import render
from kennfeld._web.repeat import as_commands, as_python
from kennfeld._web.replies import reply
from kennfeld._web.workspace import Space

router = APIRouter(prefix="/app/models/{key}")
Kind = Literal["model", "report", "advice", "onnx", "commands", "python", "demo"]


@router.get("/files")
def offer(key: str, space: Space, advice: str = "") -> Response:
    fitted, answer = space.fitted(key), space.answers[advice] if advice else None
    html = render(
        "_web/files.html",
        key=key,
        advice=advice,
        fitted=fitted,
        commands=as_commands(fitted, answer),
        onnx=all(map(find_spec, ("onnx", "onnxruntime"))),
    )
    return reply({"html": {"files": html}})


@router.get("/files/{kind}")
def download(key: str, kind: Kind, space: Space, advice: str = "") -> Response:
    fitted, answer = space.fitted(key), space.answers[advice] if advice else None
    model, name = fitted.model, Path(fitted.name).name
    match kind:
        case "model":
            content = _written(model.save)
        case "report":
            name, content = "report.html", _written(lambda path: write_report(model, path))
        case "advice" if answer:
            name, content = "advice.html", _written(lambda path: write_advice(answer.advice, path, answer.fitted.model))
        case "onnx":
            name, content = f"{Path(name).stem}.onnx", _written(lambda path: export(model, path))
        case "commands" if os.name == "nt":
            name, content = "repeat.ps1", as_commands(fitted, answer).encode("utf-8-sig")
        case "commands":
            name, content = "repeat.sh", as_commands(fitted, answer).encode()
        case "python":
            name, content = "repeat.py", as_python(fitted, answer).encode()
        case "demo":
            name, content = dryer.FILE, dryer.shift_log()
        case _:
            raise HTTPException(404, "Ask for advice first.")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(content, headers=headers, media_type="application/octet-stream")


def _written(write: Callable[[Path], object]) -> bytes:
    with TemporaryDirectory() as folder:
        write(path := Path(folder, "download"))
        return path.read_bytes()
