"""How kernels are compiled: on first use, without the GIL, and kept on disk.

This file alone reaches into Numba's private methods: to halve the time to compile and to load, and to keep
the cache true. `tests/net/test_compiled.py` guards each use.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import extending, njit
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
intrinsic: Any = extending.intrinsic  # Numba's own annotation counts the typing context as an argument.


def routine(function: Callable[..., Any]) -> Any:
    """A function that only other compiled functions call."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return njit(function, pipeline_class=_PlainCompiler, **options)


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls."""
    compiled: Any = njit(function, pipeline_class=_PlainCompiler, **_OPTIONS)
    with suppress(RuntimeError):  # No folder is writable, not even the user's cache: compile in each process.
        compiled._cache = _Cache(function)
    return compiled


class _PlainLibrary(JITCodeLibrary):
    """Kernels are vectorised and unrolled by hand. LLVM's own attempts would only lengthen the compile."""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(ir_module)


class _PlainCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _PlainLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _Cache(FunctionCache):
    """Numba's cache, which by itself would miss a change to a routine in another file."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _digest_of_sources()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all of its implementations, and SciPy with them. Kernels call none of those.
        rtsys.initialize(target_context)
        loaded = None
        with suppress(OSError):
            loaded = self._load_overload(sig, target_context)
        if loaded is not None and tuple(loaded.signature.args) == tuple(sig):  # Two writers can cross their files.
            return loaded
        _announce()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs another compile, not the result.
            super().save_overload(sig, data)


@cache
def _digest_of_sources() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


@cache
def _announce() -> None:
    print("Compiling kennfeld's kernels for this processor. This takes some seconds and happens once.", file=sys.stderr)
