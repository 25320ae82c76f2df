"""Recommendations in the user's names and units: the request, the search for it, the verdict and its evidence."""

from kennfeld._model.advice.answer import recommend
from kennfeld._model.advice.result import Advice
from kennfeld._model.advice.tables import recommend_each, tradeoff

__all__ = ["Advice", "recommend", "recommend_each", "tradeoff"]
