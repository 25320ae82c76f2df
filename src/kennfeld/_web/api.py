"""The routes for other programs. They take the library's arguments and return its fields."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, create_model

from kennfeld._model.advice import Advice, recommend
from kennfeld._model.advice.request import Texts
from kennfeld._model.explain import Explanation
from kennfeld._model.prediction import output_names
from kennfeld._text import plain
from kennfeld._web.replies import reply
from kennfeld._web.workspace import Space

MOST_ROWS = 100_000
Row = dict[str, float | str | int | bool | None]  # Commonest first: each type that is tried in vain costs time.
Key = Annotated[str | None, Query(description="A model fitted in the page. Default: the one that is served.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rows(Body):
    rows: Annotated[list[Row], Field(max_length=MOST_ROWS, description="Values by column. null is a gap.")]
    confidence: float = 0.9


class OneRow(Body):
    row: Row


class Predictions(BaseModel):
    rows: list[dict[str, Any]] = Field(description="For a target T: T, T_error, T_low, T_high, familiarity, known.")


class Problem(BaseModel):
    detail: str = Field(description="One sentence that names the cause.")


class _QuickRequest(Request):
    async def json(self) -> Any:
        """msgspec is four times as fast. Python's parser still takes a client's NaN, and words the errors."""
        try:
            return msgspec.json.decode(await self.body())
        except ValueError:
            return await super().json()


class _QuickRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        async def handle_quickly(request: Request) -> Response:
            return await handle(_QuickRequest(request.scope, request.receive))

        return handle_quickly


def _question() -> Any:
    """The arguments of `recommend`, read from its signature so that the two cannot part."""
    _, *parameters = inspect.signature(recommend).parameters.values()
    fields: dict[str, Any] = {
        p.name: (str | list[str] | None if p.annotation == Texts else p.annotation, p.default) for p in parameters
    }
    return create_model("Question", __base__=Body, __doc__=inspect.getdoc(recommend), **fields)


Question = _question()
_PROBLEMS = {409: "There is no model yet", 413: "The body is too large", 422: "The input is wrong"}
router = APIRouter(
    prefix="/api",
    route_class=_QuickRoute,
    responses={status: {"model": Problem, "description": why} for status, why in _PROBLEMS.items()},
)


@router.get("/model")
def describe(space: Space, model: Key = None) -> Response:
    """The columns that the model takes and gives, and how good it is."""
    found = space.fitted(model).model
    inputs = [{"name": column.name, "unit": column.unit, "levels": column.levels} for column in found.schema.inputs]
    return reply({"inputs": inputs, "outputs": output_names(found.schema), "summary": plain(found.summary)})


@router.post("/predict", response_model=Predictions)
def predict(body: Rows, space: Space, model: Key = None) -> Response:
    """A row for each row: the prediction, its expected error and interval, familiarity and `known`."""
    found = space.fitted(model).model
    return reply({"rows": found.predict(body.rows, body.confidence).to_dicts() if body.rows else []})


@router.post("/recommend", responses={200: {"model": Advice}}, name="recommend")
def advise(body: Question, space: Space, model: Key = None) -> Response:  # type: ignore[valid-type]
    """The best settings that the history supports. The verdict `none` is a result, with status 200."""
    return reply(plain(space.fitted(model).model.recommend(**dict(body))))


@router.post("/explain", responses={200: {"model": Explanation}})
def explain(body: OneRow, space: Space, model: Key = None) -> Response:
    """Which inputs make a row unfamiliar, and the nearest real rows."""
    return reply(plain(space.fitted(model).model.explain(body.row)))
