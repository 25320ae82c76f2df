"""Opening a saved model of any kind."""

import os
from typing import TYPE_CHECKING, Any

from kennfeld._errors import InputError
from kennfeld._model import storage
from kennfeld._model.model import Model

if TYPE_CHECKING:
    from kennfeld._model.dynamic import DynamicModel


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by `save`. The file is plain data and is checked throughout: nothing in it is run."""
    return storage.load(path, {"Model": lambda: Model, "DynamicModel": _dynamic_model})


def load_static(path: str | os.PathLike[str]) -> Model:
    model = load(path)
    if not isinstance(model, Model):
        raise InputError(f"{path} is a dynamic model: use it with simulate or plan, or fit one without --dynamic.")
    return model


def load_dynamic(path: str | os.PathLike[str]) -> "DynamicModel":
    model = load(path)
    if isinstance(model, Model):
        raise InputError(f"{path} is not a dynamic model. `kennfeld fit --dynamic` makes one.")
    return model


def _dynamic_model() -> type:
    from kennfeld._model.dynamic import DynamicModel

    return DynamicModel
