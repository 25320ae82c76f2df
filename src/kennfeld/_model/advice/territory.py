"""Where advice may lie: well inside known territory, and near a real row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kennfeld._model.advice.survey import Survey
from kennfeld._search.vicinity import Vicinity
from kennfeld._trust.familiarity import UNKNOWN_BELOW, Familiarity
from kennfeld._trust.features import Sight
from kennfeld._types import Floats

COMFORT = 0.02
"""Advice stays at least this familiar if the request allows. Nearer to the edge, the nets' errors go unnoticed."""
_NET_LEEWAY = np.array([0.6, 1.4])
"""For the density net and the denoiser: how strange advice may look to a net that generalises perfectly."""
_FURTHEST = 1.5
"""How many times the usual distance from a real row a request may force."""


@dataclass(frozen=True, eq=False)
class Territory:
    familiarity: Familiarity
    vicinity: Vicinity
    novelty: float
    caps: Floats
    """An optimiser finds the blind spots of nets, so the views that are nets have limits of their own."""
    reach: float

    @classmethod
    def around(cls, familiarity: Familiarity, survey: Survey, usual: Sight, distances: Floats) -> "Territory":
        """`usual` are ordinary settings for the situation, and `distances` how far each row's situation is from it."""
        # A net that scores its own rows far better than new ones has learnt rows, not edges, and is heeded less.
        caps = _NET_LEEWAY[: len(survey.own_scores)] / np.maximum(survey.own_scores, 0.1)
        # In a rare situation even the usual settings are strange, and only known territory bounds the advice.
        views = familiarity.by_view(usual)
        novelty = np.maximum(familiarity.limit(COMFORT), np.quantile(familiarity.combine(views, usual), 0.25))
        caps = np.maximum(caps, np.quantile(views[: len(caps)], 0.5, axis=1))
        vicinity = Vicinity(survey.scores[distances <= max(_FURTHEST * survey.reach, distances.min())])
        reach = max(survey.reach, min(1.1 * distances.min(), _FURTHEST * survey.reach))
        return cls(familiarity, vicinity, min(float(novelty), _edge(familiarity)), caps, reach)

    def widened(self, survey: Survey) -> "Territory":
        return replace(self, novelty=_edge(self.familiarity), caps=self.caps + np.inf, reach=_FURTHEST * survey.reach)

    def beyond(self, slack: float) -> "Territory":
        """With about `slack` more of both kinds of room, known or not."""
        more = np.sinh(slack) * self._unit
        return replace(self, novelty=self.novelty + more, caps=self.caps + more, reach=self.reach + slack)

    @cached_property
    def _unit(self) -> float:
        return max(float(self.familiarity.limit(0.05) - self.familiarity.limit(0.5)), 0.3)

    def slacks(self, sight: Sight) -> Floats:
        """[points, 2]: how much stranger, and how much further from a real row, each point may become."""
        views = self.familiarity.by_view(sight)
        room = np.minimum(
            self.novelty - self.familiarity.combine(views, sight), (self.caps[:, None] - views[: len(self.caps)]).min(0)
        )
        # Far out, novelty explodes. A slack that grows like its logarithm still points the way back.
        return np.c_[np.arcsinh(room / self._unit), self.reach - self.vicinity.distance(sight.scores)]


def _edge(familiarity: Familiarity) -> float:
    return float(familiarity.limit(1.05 * UNKNOWN_BELOW))
