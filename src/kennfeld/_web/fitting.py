"""The page's first two steps: take a table, audit it, and fit."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from kennfeld._demo import dryer
from kennfeld._errors import InputError
from kennfeld._model.fitting import fit
from kennfeld._report.pages import render
from kennfeld._table import Inspection, Table, as_table, inspect
from kennfeld._table.audit.review import DECISIONS
from kennfeld._types import Progress
from kennfeld._web.api import Body
from kennfeld._web.guard import UPLOAD_PATH
from kennfeld._web.repeat import file_name, model_name
from kennfeld._web.replies import FieldError, blaming, reply
from kennfeld._web.workspace import Fitted, Space, Upload

router = APIRouter()
_TYPED = {"table": int, "header": int, "dayfirst": "day".__eq__}


class Choices(Body):
    """The two forms, as they were typed."""

    reading: dict[str, str] = Field(default_factory=dict)
    targets: list[str] = Field(default_factory=list)
    overruled: dict[str, bool] = Field(default_factory=dict)  # Whether to use a column, where the user has said so.
    keep: list[str] = Field(default_factory=list)
    where: str = ""
    time: str = ""
    group: str = ""
    classes: str = ""


@router.post(UPLOAD_PATH)
async def upload(request: Request, space: Space, name: str = "") -> Response:
    return reply({"table": space.tables.add(Upload(file_name(name), await request.body()))})


@router.post("/app/demo")
def demo(space: Space) -> Response:
    return reply({"table": space.tables.add(Upload(dryer.FILE, dryer.shift_log(), is_demo=True))})


@router.post("/app/tables/{key}/audit")
def audit(key: str, choices: Choices, space: Space) -> Response:
    source = space.tables[key]
    chosen = Choices(targets=dryer.TARGETS if source.is_demo else [])
    found = _inspect(as_table(source.content, **_reading(choices)), chosen)
    values = {"found": found, "name": source.name, "keepable": DECISIONS}
    return reply({"html": {part: render(f"_web/{part}.html", **values) for part in ("audit", "columns")}})


@router.post("/app/tables/{key}/roles")
def roles(key: str, choices: Choices, space: Space) -> Response:
    """What the audit makes of the columns once it knows the targets, since only then can it see a leak."""
    found = _inspect(as_table(space.tables[key].content, **_reading(choices)), choices)
    html = {"findings": render("_web/findings.html", found=found)}
    return reply({"roles": [column.role for column in found.columns], "html": html})


@router.post("/app/tables/{key}/fit")
def start(key: str, choices: Choices, space: Space) -> Response:
    if not choices.targets:
        raise FieldError("targets", "Tick at least one target: the column that you want to predict.")
    return reply({"fit": space.start(partial(_fit, space.tables[key], choices))})


@router.get("/app/fits/{key}")
async def progress(key: str, space: Space) -> Response:
    return reply(space.jobs[key])


@router.delete("/app/fits/{key}")
async def cancel(key: str, space: Space) -> Response:
    space.jobs[key].cancelled = True
    return reply({})


def _reading(choices: Choices) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, text in choices.reading.items():
        try:
            options |= {name: _TYPED.get(name, str)(text.strip())} if text.strip() else {}  # type: ignore[operator]
        except ValueError:
            raise FieldError(name, f"This must be a whole number, but is {text!r}.") from None
    return options


def _roles(choices: Choices) -> dict[str, Any]:
    given: dict[str, Any] = {
        name: value for name in ("time", "group", "where", "keep") if (value := getattr(choices, name))
    }
    return given | ({"classes": choices.classes == "classes"} if choices.classes else {})


def _inspect(table: Table, choices: Choices) -> Inspection:
    try:
        return inspect(table, choices.targets or None, **_roles(choices))
    except InputError:
        for name in sorted(_roles(choices).keys() & {"time", "group", "where"}):
            with blaming(name):
                inspect(table, **{name: getattr(choices, name)})
        raise


def _fit(source: Upload, choices: Choices, progress: Progress) -> Fitted:
    table, arguments = as_table(source.content, **_reading(choices)), _roles(choices)
    found = _inspect(table, choices)
    usual = [column.name for column in found.columns if column.role == "input"]
    others = (column.name for column in found.columns if column.role != "target")
    inputs = [name for name in others if choices.overruled.get(name, name in usual)]
    if usual and not inputs:
        raise FieldError("targets", "Tick at least one input.")
    if inputs != usual:  # Named inputs overrule the audit, so they are named only if the user changed them.
        arguments["inputs"] = inputs
    model = fit(table, choices.targets, **arguments, progress=progress)
    arguments = {"target": choices.targets, **arguments, **_reading(choices)}
    return Fitted(model, model_name(source.name), source.name, arguments, source.is_demo)
