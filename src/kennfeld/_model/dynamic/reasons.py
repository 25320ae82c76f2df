"""The verdict on a plan, and the sentence that says why."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kennfeld._dynamics.outlook import Outlook
from kennfeld._dynamics.planner import Judged, Task, judge
from kennfeld._model.advice.result import Verdict
from kennfeld._model.dynamic.exact import broken_rules
from kennfeld._model.dynamic.progress import EDGE, progress
from kennfeld._model.dynamic.summary import DynamicTargetSummary
from kennfeld._model.dynamic.wish import Wish, typical_rows
from kennfeld._table.phrases import clip
from kennfeld._text import number
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.dynamic.model import DynamicModel

_HOLD = "Hold the current setting"
_STILL, _TOUCHING, _UNLIKE = 1e-4, 0.01, 1.5
"""In standard deviations."""


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    limited_by: tuple[str, ...] = ()


def groundless(model: "DynamicModel", wish: Wish) -> Ruling | None:
    """A hold, if the history cannot tell what the moves would do."""
    for target in model.summary.targets.values():
        if target.blind:
            return Ruling("none", f"{_HOLD}. {target.verdict}")
    used = _relied_on(model, wish)
    if used and not any(target.has_skill for target in used) and (idle := _idle(model, wish)):
        return Ruling("none", f"{_HOLD}: {idle} {used[0].verdict}")
    return None


def stuck(cause: str | None) -> Ruling | None:
    return Ruling("none", f"{_HOLD}: {cause}") if cause else None


def strange_start(model: "DynamicModel", outlook: Outlook) -> Ruling | None:
    territory, worst = outlook.territory, int(np.abs(outlook.loads).argmax())
    if territory.novelty(outlook.present[None])[0] > territory.edge:
        cause = _oddity(model, outlook.present)
    elif abs(outlook.loads[worst]) > _UNLIKE and np.isfinite(territory.edge):
        name, amount = [*model.inputs, *model.targets][worst], abs(outlook.loads[worst]) * outlook.scale[worst]
        cause = f"and behaves as if {name} were off by {number(amount, 2)}"
    else:
        return None
    return Ruling("none", f"{_HOLD}: the plant is in an unfamiliar state, {cause}.", (EDGE,))


def rule_on(model: "DynamicModel", wish: Wish, task: Task, outlook: Outlook, best: Judged, moves: Floats) -> Ruling:
    request, path = wish.request, best.path
    if (broken := broken_rules(wish, moves)).any():
        texts = tuple(rule.text for rule, row in zip(request.rules, broken, strict=True) if row.any())
        step = int(broken.any(0).argmax())
        cause = "the step limits and the history's range" if np.isfinite(task.max_step).any() else "the history's range"
        return Ruling(
            "none", f"{_HOLD}: within {cause}, no move meets {' and '.join(texts)} at step {step + 1}.", texts
        )
    judged = outlook.horizon + int(model.simulator.acting.lags[wish.knobs].max())
    strange = ((path.trajectory.novelty > outlook.territory.edge) | path.trajectory.diverged)[:judged]
    if strange.any() and np.isfinite(outlook.territory.edge):
        step = int(strange.argmax())
        oddity = _oddity(model, path.situations[step])
        return Ruling(
            "none", f"{_HOLD}: no plan stays in known territory, which ends at step {step + 1}, {oddity}.", (EDGE,)
        )
    failing, touched = _limits(model, wish, task, outlook, best, judged)
    touched += _touched(wish, task, outlook, best, moves)
    if failing:
        broke, late = " and ".join(failing), np.flatnonzero((best.limits[:judged] < 0).any(1))
        share = f"with {100 * request.confidence:g} % confidence"
        # Noise alone carries a plant that rides a limit past it. Only a real breach stops the advice.
        if late[-1] >= 0.6 * judged or (best.limits + 3 * np.abs(best.allowances))[:judged].min() < 0:
            return Ruling(
                "none", f"{_HOLD}: no known plan keeps {broke} {share} at step {late[0] + 1}.", tuple(failing)
            )
        reason = (
            f"The plant is too close to {broke} to keep it {share} at once. The plan does from step {late[-1] + 2}."
        )
        return Ruling("trial", reason, tuple(touched))
    sentences, short = progress(model, wish, outlook, best, touched)
    notched = (moves != wish.future[: len(moves)])[:, wish.knobs[wish.whole]].any()
    if (
        np.abs(path.variables).max() < _STILL
        and not notched
        and not broken_rules(wish, wish.future[: outlook.horizon]).any()
    ):
        return Ruling("keep", " ".join(["No move does better than the current setting.", *sentences]), tuple(touched))
    first = ", ".join(
        f"{model.inputs[j]} to {number(moves[0, j], scale=outlook.scale[j] / 10)}" for j in wish.knobs[:6]
    ) + ", ..." * (len(wish.knobs) > 6)
    used = _relied_on(model, wish)
    doubts = [f"Take care: {each.verdict}" for each in _doubtful(model, wish)]
    if used and (idle := _idle(model, wish)):
        doubts.append(f"Take care: {idle}")
    return Ruling(
        "trial" if short or doubts else "go", " ".join([f"Set {first}.", *sentences, *doubts]), tuple(touched)
    )


def _oddity(model: "DynamicModel", situation: Floats) -> str:
    """The column that is furthest outside its range, or else the combination."""
    columns, (low, high) = model.schema.inputs + model.schema.targets, model.simulator.ranges
    beyond = np.maximum(low - situation, situation - high) / np.maximum(high - low, 1e-300)
    if beyond[j := int(beyond.argmax())] > 0:
        value, least, most = (number(each[j], scale=(high[j] - low[j]) / 10) for each in (situation, low, high))
        return f"with {columns[j].name} at {value}, where the history has {least} to {most}"
    values = [f"{c.name} {c.decode(x) if c.levels else number(x)}" for c, x in zip(columns, situation, strict=True)]
    return f"with a combination that the history hardly has ({clip(', '.join(values), 160)})"


def _relied_on(model: "DynamicModel", wish: Wish) -> list[DynamicTargetSummary]:
    """The targets that the request rests on."""
    used = [*(goal.expression for goal in wish.goals), *wish.request.limits]
    return [target for name, target in model.summary.targets.items() if any(name in each.names for each in used)]


def _doubtful(model: "DynamicModel", wish: Wish) -> list[DynamicTargetSummary]:
    """Feedback on one target misleads about the others too, since they share its loads."""
    used, varied = _relied_on(model, wish), {model.inputs[j] for j in wish.knobs}
    return [
        target
        for target in model.summary.targets.values()
        if (target in used and (target.controlled_by or not target.has_skill))
        or (used and varied.intersection(target.controlled_by + target.mirrors))
    ]


def _idle(model: "DynamicModel", wish: Wish) -> str:
    """A sentence if no varied input has a clear effect. One on any target counts, since targets act on each other."""
    names = [model.inputs[j] for j in wish.knobs]
    if any(target.dead_time[name] is not None for target in model.summary.targets.values() for name in names):
        return ""
    return f"the history shows no clear effect of {' or '.join(names)}."


def _limits(
    model: "DynamicModel", wish: Wish, task: Task, outlook: Outlook, best: Judged, judged: int
) -> tuple[list[str], list[str]]:
    """The limits on targets that fail, and those that fail or nearly do."""
    least = {}
    if best.limits.size and best.limits[:judged].min() < _TOUCHING:
        for limit in wish.request.limits:
            alone = replace(task, limits=wish.rules([limit], typical_rows(model)[::40], outlook.scale))
            least[limit.text] = judge(outlook, alone, best.path).limits[:judged].min()
    return [text for text in least if least[text] < 0], [text for text in least if least[text] < _TOUCHING]


def _touched(wish: Wish, task: Task, outlook: Outlook, best: Judged, moves: Floats) -> list[str]:
    """The other things that the plan runs up against."""
    settings, units, columns = moves[:, wish.knobs], outlook.scale[wish.knobs], wish.named(moves)
    nudged = [
        wish.named(moves + side * 1e-3 * row[: moves.shape[1]])
        for side in (-1, 1)
        for row in np.diag(outlook.scale)[wish.knobs]
    ]
    texts = [
        rule.text for rule in wish.request.rules if not all(rule.evaluate(each).all() for each in (columns, *nudged))
    ]
    steps = np.abs(np.diff(settings, axis=0, prepend=wish.future[:1, wish.knobs])).max(0)
    texts += [f"the step limit of {wish.columns[j].name}" for j in wish.knobs[steps > task.max_step - _STILL * units]]
    at_end = (np.minimum(settings - task.low, task.high - settings) < _TOUCHING * units).any()
    at_edge = at_end or best.path.trajectory.novelty.max() > outlook.territory.near
    return texts + [EDGE] * bool(at_edge and np.isfinite(outlook.territory.edge))
