"""Models of plants with memory, in the user's names and units: fit, simulate, plan and check."""

from kennfeld._model.dynamic.fitting import fit_dynamic
from kennfeld._model.dynamic.model import DynamicModel
from kennfeld._model.dynamic.result import Plan

__all__ = ["DynamicModel", "Plan", "fit_dynamic"]
