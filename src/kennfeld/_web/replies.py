"""Answers as JSON, and errors that know which field of a form they belong to."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError

from kennfeld._errors import InputError


class FieldError(InputError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise FieldError(field, str(error)) from error


def reply(content: Any) -> Response:
    """NaN and infinity become null. FastAPI's own encoder would take longer over a map than the nets do."""
    return Response(msgspec.json.encode(content, enc_hook=str), media_type="application/json")


def complaint(error: Exception) -> dict[str, str]:
    if isinstance(error, UnicodeError):
        return {"detail": "The body holds text that is not valid Unicode."}
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"][1:4])
        if first["type"] == "json_invalid" or not place:
            return {"detail": "The body must be a JSON object, sent with 'Content-Type: application/json'."}
        return {"detail": f"{place[:200]}: {first['msg']}."}
    return {"detail": str(error)} | ({"field": error.field} if isinstance(error, FieldError) else {})


def refuse(request: Request, error: Exception) -> Response:
    """To the page, a typing error is an ordinary answer. A browser would log each 422 as a fault."""
    if isinstance(error, InputError) and request.scope["path"].startswith("/app/"):
        return Response(json.dumps({"error": complaint(error)}), media_type="application/json")
    return Response(json.dumps(complaint(error)), 422, media_type="application/json")
