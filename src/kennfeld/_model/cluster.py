"""Working beyond one machine. Dask does all of the scheduling."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from kennfeld._errors import InputError, require_extra

if TYPE_CHECKING:
    from kennfeld._model.model import Model


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within this block, members train on the workers of the scheduler at `address`."""
    require_extra("dask", "distributed")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address, timeout=5)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield


def is_dask(rows: object) -> bool:
    return isinstance(rows, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def predict_lazily(model: "Model", rows: Any, confidence: float) -> Any:
    """Wrong columns are refused at once. The rows themselves are read only when the result is computed."""
    import dask

    layout = _partition(rows._meta, model, confidence)
    return rows.map_partitions(_partition, dask.delayed(model), confidence, meta=layout)


def _partition(rows: Any, model: "Model", confidence: float) -> Any:
    """Partitions must agree on their columns, so `problem` is always there."""
    predicted = model.predict(rows, confidence)
    return predicted.assign(problem=predicted.get("problem")).astype({"problem": "string"})
