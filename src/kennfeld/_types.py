"""Names for the array types that pass between layers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Progress = Callable[[str, float], None]
"""Told the current stage and the share of the whole job that is done. It may raise to stop the job."""

Pulse = Callable[[float], None]
"""Training calls it often, with the share that is done. It raises once the fit was given up."""
