"""The process nets and the error nets as a graph. Each function mirrors its namesake in `_trust`."""

import numpy as np

from kennfeld._export.graph import Tensor, last_below, look_up, side_by_side
from kennfeld._export.nets import Sight, stack
from kennfeld._trust.ensemble import Ensemble
from kennfeld._trust.error import EXCESS, ErrorModel
from kennfeld._trust.families import MATCH, Families
from kennfeld._trust.influence import MOST_GAP_COST, Influence
from kennfeld._trust.lens import BELL_REACH, Lens
from kennfeld._trust.predictor import STRAYING, Predictor


def probabilities(predictor: Predictor, sight: Sight) -> Tensor:
    return _ensemble(predictor.ensemble, sight.inputs)("Softmax", axis=2).mean(0)


def value_and_error(predictor: Predictor, sight: Sight) -> tuple[Tensor, Tensor]:
    assert predictor.error is not None
    members = _ensemble(predictor.ensemble, sight.inputs).take(0)
    value = members.mean(0)
    offsets = members - value
    spread = (offsets * offsets).sum(0) / (len(predictor.ensemble.teams[0].nets) - 1)
    hint, rare = _of_gaps(predictor.influence, sight.gaps)
    logs = predictor.error.offset + hint * predictor.error.hints[1]
    if predictor.families:
        logs = logs + _new(predictor.families, sight.scores).choose(predictor.error.hints[0], 0)
    seen = side_by_side(sight.inputs, value.column().astype(np.float32))
    for team in predictor.error.teams:
        logs = logs + team.weight * stack(team.nets, _lens(team.lens, seen)).take(0).mean(0).clip(team.low, team.high)
    variance = _variance(predictor.error, logs("Exp"), spread) + rare
    straying = STRAYING * (abs(sight.inputs).max(1).astype(np.float64) - predictor.reach).at_least(0)
    variance = variance + straying * straying
    if spans := predictor.spans:
        offsets = (sight.scores.take(spans.features) - spans.middles) / spans.halves
        variance = variance + ((1 - offsets * offsets).at_least(0) * spans.variances).sum(1)
    return predictor.centre + predictor.scale * value, predictor.scale * variance("Sqrt")


def _ensemble(ensemble: Ensemble, inputs: Tensor) -> Tensor:
    first, *others = (team.weight * stack(team.nets, _lens(team.lens, inputs)) for team in ensemble.teams)
    return sum(others, first)


def _lens(lens: Lens, inputs: Tensor) -> Tensor:
    seen = inputs if lens.mix is None else (inputs.astype(np.float64) @ lens.mix).astype(np.float32)
    if not len(lens.columns):
        return seen
    offsets = (inputs.take(lens.columns) - lens.centres) * lens.sharpness
    return side_by_side(seen, (offsets * offsets).at_most(BELL_REACH)("Neg")("Exp"))


def _variance(error: ErrorModel, usual: Tensor, spread: Tensor) -> Tensor:
    mixed = (1 - error.following) * usual + error.following / error.usual_spread * spread
    return mixed + (spread - EXCESS * error.usual_spread * usual).at_least(0) + error.drift


def _of_gaps(influence: Influence, gaps: Tensor) -> tuple[Tensor, Tensor]:
    common, rare = (gaps & influence.common).astype(np.float64), gaps & ~influence.common
    costs = (rare.count().column() > 1).choose(np.maximum(influence.missing, influence.swapped / 2), influence.missing)
    hint = ((common * influence.missing).sum(1) / influence.noise + 1)("Log")
    return hint, rare.choose(costs, 0).sum(1).at_most(MOST_GAP_COST)


def _new(families: Families, scores: Tensor) -> Tensor:
    """The fingerprints keep only the digits that the match needs."""
    prints, known = (scores * families.direction).sum(1), np.round(families.prints / MATCH, 1) * MATCH
    return abs(look_up(known, last_below(known, prints + MATCH)) - prints) > MATCH
