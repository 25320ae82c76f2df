"""Models that were saved in each format open, and answer as they did then. These files are never written again."""

import json
import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kennfeld as kf
from kennfeld._model.storage import VERSION

HERE = Path(__file__).parent


@pytest.mark.parametrize("path", sorted(HERE.glob("*.kf")), ids=lambda path: path.stem)
def test_a_saved_model_answers_as_recorded(path):
    record, model = json.loads(path.with_suffix(".json").read_text()), kf.load(path)
    answer = getattr(model, record["call"])(*record["arguments"])
    assert_frame_equal(answer, pl.DataFrame(record["expected"]), check_dtypes=False, rel_tol=1e-3, abs_tol=1e-3)
    assert model.targets[0] in str(model.summary)


@pytest.mark.parametrize("kind", ["static", "dynamic"])
def test_the_present_format_has_a_sample_and_has_not_changed_unannounced(kind, tmp_path):
    sample = HERE / f"{kind}-{VERSION}.kf"
    kf.load(sample).save(tmp_path / "again.kf")
    with zipfile.ZipFile(sample) as old, zipfile.ZipFile(tmp_path / "again.kf") as new:
        assert json.loads(old.read("model.json")) == json.loads(new.read("model.json"))
        assert old.read("arrays.bin") == new.read("arrays.bin")
