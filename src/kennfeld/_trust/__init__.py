"""The three kinds of net, their folds and their calibration. Arrays only: no names and no units."""

from kennfeld._trust.crew import Crew
from kennfeld._trust.forecast import ClassForecast, Forecast
from kennfeld._trust.model import Trust, train_trust

__all__ = ["ClassForecast", "Crew", "Forecast", "Trust", "train_trust"]
