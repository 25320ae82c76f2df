"""A plan: the moves, what to expect of them, and how far to trust that."""

from dataclasses import dataclass, field
from typing import Any

from kennfeld._model.advice.result import Verdict
from kennfeld._text import grid, number

_HEADS = {"go": "GO", "trial": "WITH CARE", "keep": "KEEP", "none": "HOLD"}
_SHOWN_STEPS = 30


@dataclass(frozen=True, eq=False)
class Plan:
    """Advice only: nothing is written to any plant. Apply the first row of `moves`, measure, and plan again."""

    verdict: Verdict
    """Either "go"; "trial" if the request cannot be met in full; "keep" if no move gains; or "none": hold."""
    reason: str
    moves: Any
    """A row for each step, with every input. The first row is the one to apply next."""
    forecast: Any
    """The same rows, with the columns of `simulate`."""
    familiarity: float
    """That of the least familiar step."""
    confidence: float
    current: dict[str, float]
    """The measured setting of each input that may move."""
    limited_by: tuple[str, ...]
    loads: dict[str, float]
    """The plant behaves as if these amounts were added to its inputs, and to its targets."""
    _targets: tuple[str, ...] = field(default=())

    def __str__(self) -> str:
        share, steps = f"{100 * self.confidence:g} % interval", min(len(self.moves), _SHOWN_STEPS)
        rows = [["step", *self.current, *(text for name in self._targets for text in (name, share)), "familiarity"]]
        rows.append(["now", *map(number, self.current.values()), *[""] * (2 * len(self._targets) + 1)])
        for step in range(steps):
            rows.append([str(step + 1), *(number(self.moves[name][step]) for name in self.current)])
            for name in self._targets:
                value, error, low, high = (self.forecast[name + end][step] for end in ("", "_error", "_low", "_high"))
                value, low, high = (number(each, 3, scale=error) for each in (value, low, high))
                rows[-1] += [value, f"{low} to {high}"]
            rows[-1].append(f"{self.forecast['familiarity'][step]:.2f}")
        lines = [f"{_HEADS[self.verdict]}  {self.reason}", "", grid(rows, left=0)]
        if steps < len(self.moves):
            lines.append(f"... and {len(self.moves) - steps} more steps.")
        if self.limited_by:
            lines += ["", f"Limited by  {'; '.join(self.limited_by)}"]
        return "\n".join(lines)

    __repr__ = __str__
