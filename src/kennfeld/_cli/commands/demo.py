import shutil
import sys
from pathlib import Path
from typing import Annotated

from kennfeld._cli.options import Json, output
from kennfeld._cli.output import note, progress_bar, show, show_json


def demo(
    out: Annotated[Path, output("Where to leave the history, model and reports.", "FOLDER")] = Path("kennfeld-demo"),
    json: Json = False,
) -> None:
    """See it work on a simulated spray dryer.

    It sets a plain optimiser's advice beside kennfeld's, and shows what would really happen.
    """
    from kennfeld._demo import dryer, run
    from kennfeld._report.commands import command

    with progress_bar() as progress:
        contest = run.run_demo(out, progress)
    (show_json if json else show)(contest)

    # After `make demo`, the command lives in an environment that is not on the PATH.
    program = "kennfeld" if shutil.which("kennfeld") or sys.argv[0].endswith(".py") else sys.argv[0]
    history, model, today = (out / name for name in (dryer.FILE, run.MODEL, run.TODAY))
    question = ["--minimize", "gas", "--fix", "solids=48", "--fix", "milk=skim", "--require", "powder >= 1100"]
    steps = [["inspect", history], ["predict", model, today], ["recommend", model, *question], ["serve", model]]
    tell = note if json else show
    tell(f"\nThe history and the model are in {out}. Try next:\n")
    tell("\n".join(f"  {command(program, *step)}" for step in steps))
    tell(f"\nOne page for a manager: {out / run.ADVICE}\nOpen the report:        {out / run.REPORT}")
