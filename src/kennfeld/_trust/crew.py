"""Running training jobs side by side, with progress and a way to stop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from kennfeld._types import Progress, Pulse

Result = TypeVar("Result")


class _Switch:
    stopped = False

    def __call__(self, _: float) -> None:
        if self.stopped:
            raise InterruptedError


@dataclass(frozen=True)
class Crew:
    """Jobs bring their own random streams, so the number of workers changes only the time."""

    n_jobs: int = -1
    progress: Progress | None = None
    start: float = 0.0
    end: float = 1.0

    def during(self, start: float, end: float) -> "Crew":
        """The same crew, for a part of this one's stretch of the progress bar."""
        span = self.end - self.start
        return Crew(self.n_jobs, self.progress, self.start + span * start, self.start + span * end)

    def run(self, stage: str, jobs: Sequence[Callable[[Pulse], Result]]) -> list[Result]:
        """The results in the order of the jobs. List the quick jobs first: they start last, and fill the gaps."""
        from joblib import Parallel, delayed

        switch = _Switch()
        results: list[Result] = []
        self._tell(stage, 0.0)
        pool = Parallel(self.n_jobs, prefer="threads", return_as="generator", batch_size=1, pre_dispatch="all")
        finished = pool(delayed(job)(switch) for job in reversed(jobs))
        try:
            for result in finished:
                results.append(result)
                self._tell(stage, len(results) / len(jobs))
        except BaseException as reason:
            switch.stopped = True
            finished.throw(reason)  # joblib cancels the waiting jobs, and raises it again.
        return results[::-1]

    def _tell(self, stage: str, done: float) -> None:
        if self.progress:
            self.progress(stage, self.start + (self.end - self.start) * done)
