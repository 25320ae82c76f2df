"""A model file opens whole or not at all, and never runs anything."""

import hashlib
import json
import os
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kennfeld as kf


@pytest.fixture(scope="module")
def saved(boiler, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "boiler.kf"
    boiler.model.save(path)
    return path


def rewrite(source, path, label=None, fields=lambda fields: None, arrays=lambda arrays: arrays):
    """Alter a file as someone would who knows the format, with a checksum to match."""
    with zipfile.ZipFile(source) as archive:
        old, tree, blob = (archive.read(name) for name in ("kennfeld.json", "model.json", "arrays.bin"))
    tree, blob = json.loads(tree), arrays(blob)
    fields(tree)
    text = json.dumps(tree).encode()
    new = json.loads(old) | {"sha256": hashlib.sha256(text + blob).hexdigest()} | (label or {})
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {"kennfeld.json": json.dumps(new), "model.json": text, "arrays.bin": blob}.items():
            archive.writestr(name, content)
    return path


def test_a_loaded_model_answers_exactly_as_the_saved_one(boiler, saved, tmp_path):
    for model in (kf.load(saved), kf.load(rewrite(saved, tmp_path / "same")), pickle.loads(pickle.dumps(boiler.model))):
        assert model.predict(boiler.fresh).equals(boiler.model.predict(boiler.fresh))
        assert model.summary == boiler.model.summary


@settings(max_examples=60, derandomize=True, deadline=None)
@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_cut_or_flipped_file_is_refused_or_unharmed(boiler, saved, place, cut):
    content = bytearray(saved.read_bytes())
    content[int(place * len(content))] ^= 0x55
    damaged = saved.with_name("damaged.kf")
    damaged.write_bytes(content[: int(place * len(content))] if cut else content)
    with suppress(kf.InputError):
        assert kf.load(damaged).predict(boiler.usual).equals(boiler.model.predict(boiler.usual))


def places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree[:2]):
        yield tree, key
        if isinstance(value, dict | list):
            yield from places(value)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([None, -1, 0, 1, 2, 10**12, 1e300, "<f8", "", [], [1], {}, True]))
def test_any_one_changed_field_is_refused_or_gives_a_working_model(boiler, saved, index, value):
    def change(tree):
        found = list(places(tree))
        parent, key = found[index * 7919 % len(found)]
        parent[key] = value

    with suppress(kf.InputError), np.errstate(all="ignore"):
        model = kf.load(rewrite(saved, saved.with_name("changed.kf"), fields=change))
        assert len(model.predict(boiler.fresh.head(20))) == 20
        assert str(model.summary)


def test_weights_that_are_not_numbers_are_refused(saved, tmp_path):
    with zipfile.ZipFile(saved) as archive:
        trust = json.loads(archive.read("model.json"))["trust"]
    for array in (trust["predictors"][0]["ensemble"]["teams"][0]["nets"][0]["parameters"], trust["features"]["centre"]):
        start = array["offset"]
        broken = rewrite(saved, tmp_path / "nan.kf", arrays=lambda b, s=start: b[:s] + b"\xff" * 8 + b[s + 8 :])
        with pytest.raises(kf.InputError, match="damaged"):
            kf.load(broken)


def test_a_newer_format_asks_for_an_update(saved, tmp_path):
    with pytest.raises(kf.InputError, match=r"format 99.*Update kennfeld"):
        kf.load(rewrite(saved, tmp_path / "new.kf", label={"version": 99}))


def test_an_edit_without_the_checksum_is_refused(saved, tmp_path):
    with pytest.raises(kf.InputError, match="checksum"):
        kf.load(rewrite(saved, tmp_path / "edited.kf", label={"sha256": "0"}))


def test_a_pickle_is_refused_and_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "model.kf").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(kf.InputError, match="not a kennfeld model"):
        kf.load(tmp_path / "model.kf")
    assert not (tmp_path / "ran").exists()


def test_a_file_that_swells_when_unpacked_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.kf", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("kennfeld.json", '{"version": 1}')
        archive.writestr("model.json", b" " * 20_000_000)
    with pytest.raises(kf.InputError, match="too large"):
        kf.load(tmp_path / "bomb.kf")


def test_a_full_disk_leaves_the_old_file_and_no_litter(boiler, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.kf").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(kf.InputError, match="No space left"):
        boiler.model.save(tmp_path / "model.kf")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "change",
    [
        lambda trust: trust["predictors"][0]["shape"].update(rows=-1),
        lambda trust: trust["predictors"][0]["held_out_linear"].update(shape=[500, 1]),
        lambda trust: trust["familiarity"]["taboos"]["may_miss"].update(shape=[2]),
    ],
)
def test_parts_that_only_some_rows_would_trip_over_are_refused_at_load(saved, tmp_path, change):
    with pytest.raises(kf.InputError, match="damaged"):
        kf.load(rewrite(saved, tmp_path / "changed.kf", fields=lambda tree: change(tree["trust"])))
