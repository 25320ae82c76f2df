"""One BLAS thread while our own threads work side by side. Sums then come out the same on any number of cores."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limits, _users = Lock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so among calls that overlap, only the last to leave lifts it."""
    with _lock:
        libraries = _libraries(len(sys.modules))
        if any(library.num_threads != 1 for library in libraries.lib_controllers):
            _limits.enter_context(libraries.limit(limits=1))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _limits.close()


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes a millisecond, and is repeated only when there are more `modules`."""
    return ThreadpoolController().select(user_api="blas")
