"""How kernels are compiled: on first use, without the GIL, and kept on disk."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def routine(function: Callable[..., Any]) -> Any:
    """A function that only other compiled functions call."""
    return njit(function, no_cpython_wrapper=True, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls."""
    compiled = njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # No folder is writable, not even the user's cache: compile in each process.
        compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """Numba's cache, which by itself would miss a change to a routine in another file."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _digest_of_sources()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        loaded = super().load_overload(sig, target_context)
        if loaded is None:
            _announce()
        return loaded


@cache
def _digest_of_sources() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


@cache
def _announce() -> None:
    print("Compiling kennfeld's kernels for this processor. This takes some seconds and happens once.", file=sys.stderr)
