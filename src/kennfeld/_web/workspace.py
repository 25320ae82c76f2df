"""What the server remembers: tables, fits, models and advice, in memory and under random keys."""

import logging
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, HTTPException, Request

from kennfeld._errors import InputError
from kennfeld._model.advice import Advice
from kennfeld._model.model import Model
from kennfeld._types import Progress
from kennfeld._web.replies import complaint

Item = TypeVar("Item")
SERVED = "served"


@dataclass(frozen=True)
class Upload:
    name: str  # Only ever shown. No file of this name is opened.
    content: bytes
    is_demo: bool = False


@dataclass(frozen=True)
class Fitted:
    model: Model
    name: str  # Of its file.
    table: str | None = None  # The file that it was fitted on here,
    arguments: dict[str, Any] = field(default_factory=dict)  # and how.
    is_demo: bool = False


@dataclass(frozen=True)
class Answer:
    fitted: Fitted
    arguments: dict[str, Any]
    advice: Advice


@dataclass
class Job:
    stage: str = "Reading the table"
    done: float = 0.0
    model: str | None = None
    error: dict[str, str] | None = None
    cancelled: bool = False

    def __call__(self, stage: str, done: float) -> None:
        if self.cancelled:
            raise InputError("The fit was stopped.")
        self.stage, self.done = stage, done


class Shelf(Generic[Item]):
    """It keeps the most recently used few, so that memory stays bounded."""

    def __init__(self, what: str, room: int) -> None:
        self._what, self._room, self._lock = what, room, threading.Lock()
        self._items: OrderedDict[str, Item] = OrderedDict()

    def add(self, item: Item) -> str:
        with self._lock:
            self._items[key := secrets.token_hex(12)] = item
            if len(self._items) > self._room:
                self._items.popitem(last=False)
        return key

    def __getitem__(self, key: str) -> Item:
        with self._lock:
            if key not in self._items:
                raise HTTPException(404, f"The server no longer holds that {self._what}. Start again from the table.")
            self._items.move_to_end(key)
            return self._items[key]


class Workspace:
    def __init__(self, served: Fitted | None = None) -> None:
        self.served = served
        self.tables = Shelf[Upload]("table", 4)
        self.models = Shelf[Fitted]("model", 8)
        self.answers = Shelf[Answer]("advice", 16)
        self.jobs = Shelf[Job]("fit", 16)
        self._latest: Fitted | None = None
        self._fitting = threading.Lock()

    def fitted(self, key: str | None) -> Fitted:
        """With no key, the model that the server was started with. A fit in the page never takes its place."""
        if key not in (None, SERVED):
            return self.models[str(key)]
        if found := self.served or self._latest:
            return found
        raise HTTPException(409, "There is no model yet. Fit one in the page, or start with: kennfeld serve MODEL")

    def start(self, work: Callable[[Progress], Fitted]) -> str:
        """Run a fit in the background, one at a time."""
        if not self._fitting.acquire(blocking=False):
            raise HTTPException(429, "Another fit is running. Try again when it is done.", {"Retry-After": "5"})
        job = Job()
        threading.Thread(target=self._run, args=(work, job), daemon=True).start()
        return self.jobs.add(job)

    def _run(self, work: Callable[[Progress], Fitted], job: Job) -> None:
        model, error = None, None
        try:
            self._latest = fitted = work(job)
            model = self.models.add(fitted)
        except InputError as wrong:
            error = complaint(wrong)
        except BaseException:  # Polars panics are no Exception, and the page must not wait for ever.
            logging.getLogger("kennfeld").exception("A fit failed.")
            error = {"detail": "The fit failed unexpectedly. The server's console has the details."}
        self._fitting.release()
        job.model, job.error = model, error


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


Space = Annotated[Workspace, Depends(_workspace)]
