"""Opening a saved model of any kind."""

import os
from typing import Any

from kennfeld._model import storage
from kennfeld._model.model import Model


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by `save`. The file is plain data and is checked throughout: nothing in it is run."""
    return storage.load(path, {"Model": lambda: Model})
