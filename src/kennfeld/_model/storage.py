"""The model file: a zip of JSON and raw arrays. Its fields are those of the model's dataclasses.

A change to any of those dataclasses is a change of format. It needs a new VERSION, and a migration of the
JSON from the one before, so that every saved model still opens.
"""

import dataclasses
import hashlib
import math
import os
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
import numpy as np

from kennfeld._errors import InputError
from kennfeld._files import replacing
from kennfeld._net import Network, NetworkState

VERSION = 1
_MOST_BYTES = {"kennfeld.json": 10_000, "model.json": 64 << 20, "arrays.bin": 2 << 30}


class _Label(msgspec.Struct):
    version: int
    kind: str = ""
    sha256: str = ""


class _Array(msgspec.Struct, forbid_unknown_fields=True):
    dtype: Literal["<f8", "<f4", "<i8", "|b1"]
    shape: tuple[int, ...]
    offset: int


def save(model: Any, path: str | os.PathLike[str]) -> None:
    arrays = bytearray()

    def encode(value: Any) -> Any:
        if isinstance(value, Network):
            return value.state()
        if isinstance(value, np.generic):
            return value.item()
        plain = value.astype("<i8" if value.dtype.kind in "iu" else value.dtype.newbyteorder("<"), copy=False)
        place = _Array(plain.dtype.str, plain.shape, len(arrays))
        arrays.extend(plain.tobytes())
        return place

    fields = msgspec.json.encode(model, enc_hook=encode)
    label = msgspec.json.encode(_Label(VERSION, type(model).__name__, _digest(fields, arrays)))
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in zip(_MOST_BYTES, (label, fields, bytes(arrays)), strict=True):
            archive.writestr(zipfile.ZipInfo(name), content)  # With no date, one model gives one file.


def load(path: str | os.PathLike[str], kinds: Mapping[str, Callable[[], type]]) -> Any:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no model file {path}. `kennfeld fit` writes one.")
    try:
        with zipfile.ZipFile(file) as archive:
            label = msgspec.json.decode(_read(archive, "kennfeld.json"), type=_Label)
            if label.version == VERSION:
                fields, arrays = _read(archive, "model.json"), _read(archive, "arrays.bin")
                if _digest(fields, arrays) != label.sha256:
                    raise InputError("Its checksum does not match.")
                model: Any = msgspec.json.decode(fields, type=kinds[label.kind](), dec_hook=_decoder(arrays))
                model.rehearse()
                return model
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # Whatever trips over the file's content, the file is at fault.
        if file.suffix.lower() in (".csv", ".tsv", ".xls", ".xlsx", ".parquet"):
            raise InputError(f"{path} is a table, not a kennfeld model. `kennfeld fit` makes one from it.") from error
        cause = str(error).rstrip(".")[:200]
        raise InputError(f"{path} is damaged, or is not a kennfeld model ({cause}).") from error
    remedy = "Update kennfeld to open it." if label.version > VERSION else "No kennfeld ever wrote that."
    raise InputError(f"{path} has model format {label.version}, and this kennfeld reads {VERSION}. {remedy}")


def check_finite(value: Any, gaps: tuple[str, ...] = ()) -> None:
    """Refuse NaN and infinity in any array under `value`, but for the fields named in `gaps`."""
    if isinstance(value, np.ndarray) and not np.isfinite(value).all():
        raise InputError("It holds numbers that are not finite.")
    if dataclasses.is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in dataclasses.fields(value) if field.name not in gaps)
    for part in value if isinstance(value, tuple) else ():
        check_finite(part, gaps)


def _digest(fields: bytes, arrays: bytes | bytearray) -> str:
    digest = hashlib.sha256(fields)
    digest.update(arrays)
    return digest.hexdigest()


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    # Mail gateways may repack a zip. Weights hardly shrink, so anything that swells this much is no model.
    if entry.file_size > min(_MOST_BYTES[name], 50 * os.path.getsize(str(archive.filename))):
        raise InputError(f"Its {name} is too large.")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _decoder(arrays: bytes) -> Callable[[Any, Any], Any]:
    left = len(arrays)

    def decode(kind: Any, value: Any) -> Any:
        nonlocal left
        if kind is Network:
            return Network.from_state(msgspec.convert(value, NetworkState, dec_hook=decode))
        place = msgspec.convert(value, _Array)
        dtype, count = np.dtype(place.dtype), math.prod(place.shape[:8])
        wanted = get_args(get_args(kind)[1])[0]
        left -= count * dtype.itemsize  # Each byte serves once, so a small file cannot fill the memory.
        if left < 0 or min(place.shape, default=0) < 0 or max(place.shape, default=0) > len(arrays):
            raise InputError("An array is larger than the file.")
        if not np.issubdtype(dtype, get_origin(wanted) or wanted):
            raise InputError("An array has the wrong type.")
        return np.frombuffer(arrays, dtype, count, place.offset).reshape(place.shape).astype(dtype.newbyteorder("="))

    return decode
