"""A model as one ONNX graph, which is held against the library before it is written."""

import os
from typing import TYPE_CHECKING

from kennfeld._errors import require_extra
from kennfeld._files import check_writable, replacing

if TYPE_CHECKING:
    from kennfeld._export.proof import Export
    from kennfeld._model.model import Model


def export(model: "Model", path: str | os.PathLike[str], confidence: float = 0.9) -> "Export":
    """Write the encoding, the scaling, all nets, the intervals and `known` as one graph. It holds no history rows.

    The graph is first run in onnxruntime. If it differs from `predict`, nothing is written. The result says what
    the graph takes and gives, and how closely it agreed.
    """
    require_extra("onnx", "onnx", "onnxruntime")
    from kennfeld._export.columns import build
    from kennfeld._export.proof import prove

    check_writable(path)
    content = build(model, confidence).SerializeToString()
    proof = prove(model, content, confidence)
    with replacing(path) as draft:
        draft.write_bytes(content)
    return proof
