"""The page's fourth step: a form becomes a request, and the advice comes back with its evidence."""

from typing import Any, Literal

from fastapi import APIRouter, Response

from kennfeld._errors import InputError
from kennfeld._expression import spelt_level, spelt_name
from kennfeld._model.advice.request import read_request
from kennfeld._model.model import Model
from kennfeld._report.advice import advice_body, advice_map, tradeoff_body
from kennfeld._table import Column
from kennfeld._text import setting
from kennfeld._web.api import Body
from kennfeld._web.exploring import Settings, checked_point
from kennfeld._web.replies import FieldError, blaming, reply
from kennfeld._web.workspace import Answer, Space

router = APIRouter(prefix="/app")


class Clause(Body):
    """A line of the form. It is about a column, or else a formula."""

    field: str
    column: str = ""
    formula: str = ""
    value: str = ""

    @property
    def expression(self) -> str:
        if not self.column and not self.formula.strip():
            raise InputError("Type a formula, or remove this line.")
        return spelt_name(self.column) if self.column else self.formula.strip()


class Goal(Clause):
    kind: Literal["maximize", "minimize", "hit"]


class Limit(Clause):
    kind: Literal[">=", "<=", "==", "!="]


class Form(Settings):
    goals: list[Goal]
    limits: list[Limit]
    vary: list[str]
    today: bool = False
    max_changes: str = ""
    confidence: str = "90"


@router.post("/models/{key}/advice")
def advise(key: str, form: Form, space: Space) -> Response:
    fitted = space.fitted(key)
    model, arguments = fitted.model, read_form(fitted.model, form)
    advice = model.recommend(**arguments)
    return reply(
        {
            "advice": space.answers.add(Answer(fitted, arguments, advice)),
            "html": {"answer": advice_body(advice, advice_map(model, advice)), "tradeoff": ""},
            "settings": advice.settings and ["" if v is None else setting(v) for v in advice.settings.values()],
            "tradeoff": len(form.goals) == 2 and advice.verdict != "none",
        }
    )


@router.get("/advice/{key}/tradeoff")
def tradeoff(key: str, space: Space) -> Response:
    answer = space.answers[key]
    model = answer.fitted.model
    return reply({"html": {"tradeoff": tradeoff_body(model, model.tradeoff(**answer.arguments), answer.arguments)}})


def read_form(model: Model, form: Form) -> dict[str, Any]:
    """The arguments of `recommend`. Each line is first tried alone, so that an error can be shown beside it."""
    arguments: dict[str, Any] = {}
    for goal in form.goals:
        with blaming(goal.field):
            own: Any = goal.column or goal.expression  # A name alone needs no backticks, and the answer quotes it.
            if goal.kind == "hit":
                own = {own: _value(model, goal)}
                arguments["hit"] = arguments.get("hit", {}) | own
            else:
                arguments.setdefault(goal.kind, []).append(own)
            read_request(model.schema, **{goal.kind: own})
    for limit in form.limits:
        with blaming(limit.field):
            value = _value(model, limit)
            written = spelt_level(value) if isinstance(value, str) else setting(value)
            arguments.setdefault("require", []).append(condition := f"{limit.expression} {limit.kind} {written}")
            read_request(model.schema, require=condition)
    if not form.vary:
        raise FieldError("vary", "Tick at least one input that may move.")
    values = {
        column.name: None if code != code else column.levels[int(code)] if column.levels and code >= 0 else code
        for column, code in zip(model.schema.inputs, checked_point(model, form).tolist(), strict=True)
    }
    if form.today:
        arguments |= {"current": values, "vary": form.vary}
        if form.max_changes.strip():
            with blaming("max_changes"):
                arguments["max_changes"] = _whole(_number(form.max_changes))
    elif fix := {name: value for name, value in values.items() if name not in form.vary}:
        arguments["fix"] = fix
    with blaming("confidence"):
        if not 0 < (percent := _number(form.confidence)) < 100:
            raise InputError("The confidence must lie between 0 and 100 %.")
    return arguments | ({} if percent == 90 else {"confidence": percent / 100})


def _value(model: Model, clause: Clause) -> float | str:
    return clause.value if clause.column and model.schema.find(clause.column).levels else _number(clause.value)


def _number(text: str) -> float:
    if (value := Column("The value").encode(text)) != value:
        raise InputError("Type a number here.")
    return value


def _whole(value: float) -> int:
    if value < 0 or value % 1:
        raise InputError("Type a whole number here, or leave it empty.")
    return int(value)
