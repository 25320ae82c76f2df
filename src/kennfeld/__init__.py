"""Turn a table of plant or lab history into settings that an engineer can trust.

Names load on first use, so that importing the package and `--help` stay quick.
"""

from importlib import import_module
from typing import Any

from kennfeld._errors import InputError

_HOMES = {
    "Activation": "_net",
    "Advice": "_model.advice",
    "DynamicModel": "_model.dynamic",
    "Model": "_model.model",
    "Network": "_net",
    "Plan": "_model.dynamic",
    "fit": "_model.fitting",
    "fit_dynamic": "_model.dynamic",
    "inspect": "_table",
    "load": "_model.loading",
    "read_table": "_table",
    "write_table": "_table",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kennfeld' has no attribute {name!r}")
    return getattr(import_module(f"kennfeld.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
