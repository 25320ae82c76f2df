"""How far a plan gets toward each of its goals, in words."""

from typing import TYPE_CHECKING

import numpy as np

from kennfeld._dynamics.outlook import Outlook
from kennfeld._dynamics.planner import Judged
from kennfeld._model.dynamic.wish import Wish
from kennfeld._text import number

if TYPE_CHECKING:
    from kennfeld._model.dynamic.model import DynamicModel

EDGE = "the edge of known territory"
_ARRIVED = 0.03
"""In standard deviations."""


def progress(
    model: "DynamicModel", wish: Wish, outlook: Outlook, best: Judged, touched: list[str]
) -> tuple[list[str], bool]:
    """A sentence for each goal, and whether any set value is out of reach."""
    values, sentences, short = wish.evaluate(best.path.values), [], False
    for index, goal in enumerate(wish.request.goals):
        misses, wanted, unit = np.abs(best.goals[:, index]), wish.wanted[-1, index], wish.units[index]
        last, at_horizon, set_value = (
            number(each, scale=unit / 10) for each in (values[-1, index], values[outlook.horizon - 1, index], wanted)
        )
        outside = False
        if goal.expression.op == "name":
            low, high = model.simulator.ranges[:, [c.name for c in wish.columns].index(goal.expression.value)]
            outside = not low <= wanted <= high
        if goal.sense:
            sentences.append(f"{goal} comes to {at_horizon} by step {outlook.horizon}.")
        elif misses[-1] < _ARRIVED and np.ptp(wish.wanted[:, index]):
            sentences.append(f"{goal} follows its course to {set_value}.")
        elif misses[-1] < _ARRIVED:
            away = np.flatnonzero(misses >= _ARRIVED)
            sentences.append(
                f"{goal} reaches {set_value} at step {away[-1] + 2}." if len(away) else f"{goal} stays at {set_value}."
            )
        elif not outside and (misses[-1] < 3 * _ARRIVED or misses[-1] < -60 * np.diff(misses[-6:]).max()):
            sentences.append(f"{goal} heads for {set_value}, and is at {at_horizon} by step {outlook.horizon}.")
        else:
            causes = [text for text in touched if not text.startswith("the step limit")]
            if wish.whole.any() and not outside:
                causes = [text for text in causes if text != EDGE] or ["the whole steps of the inputs"]
            moving = abs(best.goals[-1, index] - best.goals[-2, index]) > _ARRIVED / 3
            if moving and not outside and not causes and best.goals[0, index] * best.goals[-1, index] < 0:
                sentences.append(f"{goal} passes {set_value} and goes on to {last}. Plan with a longer horizon.")
            elif causes == [EDGE]:
                sentences.append(
                    f"{goal} cannot reach {set_value}, because of {EDGE}. The nearest known value is {last}."
                )
            else:
                cause = (
                    f"because of {' and '.join(causes or touched)}"
                    if causes or touched
                    else "with these inputs and goals"
                )
                sentences.append(f"{goal} does not reach {set_value}, {cause}. The best plan found ends at {last}.")
            short = True
    return sentences, short
