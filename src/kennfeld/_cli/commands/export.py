from pathlib import Path
from typing import Annotated

from kennfeld._cli.options import Confidence, Json, ModelPath, output
from kennfeld._cli.output import note, show, show_json
from kennfeld._files import refuse_overwrite


def export(
    model: ModelPath,
    out: Annotated[Path | None, output("Default: MODEL's name with .onnx, here.")] = None,
    confidence: Confidence = 0.9,
    json: Json = False,
) -> None:
    """Write a model as one ONNX graph.

    The graph gives the intervals and the warning too. The export checks itself first.

    Example: kennfeld export concrete.kf -o concrete.onnx
    """
    from kennfeld._export import export
    from kennfeld._model.loading import load_static

    out = out or Path(f"{model.stem}.onnx")
    refuse_overwrite(out, model)
    (show_json if json else show)(export(load_static(model), out, confidence))
    note(f"\nWrote {out}. It holds no rows of the history.")
