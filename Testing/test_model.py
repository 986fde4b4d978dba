import json
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib import InputError, segment
from LiverACMLib.learning.modelfile import FORMAT_VERSION
from LiverACMLib.model import BUNDLED, Model, bundled, load_model, save_model
from LiverACMLib.request import request_for


@pytest.mark.parametrize(("part", "most_mb", "atlases"), [("liver", 8, 3), ("organs", 10, 0), ("layers", 4, 0)])
def test_the_bundled_models_are_small_plain_and_described(part, most_mb, atlases):
    assert (BUNDLED / f"{part}.npz").stat().st_size <= most_mb * 1e6
    with np.load(BUNDLED / f"{part}.npz", allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} <= set("fiu")
        assert sum(arrays[name].ndim == 3 and arrays[name].size > 1000 for name in arrays) == atlases
    assert getattr(bundled(part), part).name in (BUNDLED / "README.md").read_text(encoding="utf-8")


def test_a_bundled_part_stands_in_for_the_one_that_a_file_lacks(phantom_model, tmp_path):
    save_model(Model(organs=bundled("organs").organs), tmp_path / "organs")
    for path, kinds in (phantom_model, ["custom", "bundled"]), (tmp_path / "organs", ["bundled", "custom"]):
        assert [name.split()[0] for name in request_for("all", path).model_name.split(" and ")] == kinds
    with pytest.raises(InputError, match="knows only the other organs"):
        request_for("liver", tmp_path / "organs")


def test_saving_a_loaded_model_loses_nothing(phantom_model, tmp_path):
    save_model(load_model(phantom_model), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == phantom_model.read_bytes()


def test_a_model_of_format_1_is_saved_with_all_that_it_implied(small_ct, small_organs, tmp_path):
    save_model(Model(bundled("liver").liver, bundled("organs").organs), tmp_path / "new")
    again = segment(small_ct, organs="all", model=tmp_path / "new")
    assert sitk.Hash(again.labels) == sitk.Hash(small_organs.labels)
    assert again.summary() | {"model": ""} == small_organs.summary() | {"model": ""}


def test_a_model_holds_no_name_of_a_case(phantom_model):
    with zipfile.ZipFile(phantom_model) as archive:
        assert not any(b"Jane" in archive.read(name) for name in archive.namelist())


@given(where=st.floats(0, 0.97), cut=st.booleans())
def test_a_damaged_file_is_refused_or_reads_the_same(phantom_model, where, cut):
    content, path = bytearray(phantom_model.read_bytes()), phantom_model.with_name("damaged.npz")
    position = int(where * len(content))
    content[position] ^= 0xFF
    path.write_bytes(content[:position] if cut else content)
    try:
        save_model(load_model(path), path)  # a zip has a few bytes that nothing reads
    except InputError as error:
        assert "damaged" in str(error)  # noqa: PT017
    else:
        assert path.read_bytes() == phantom_model.read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": FORMAT_VERSION + 1}, "newer than this LiverACM's .*; upgrade"),
        ({"tree": np.frombuffer(json.dumps({"method": "other"}).encode(), np.uint8)}, "not a LiverACM model"),
        ({"array3": np.array([{"pickled": 1}])}, "damaged"),
        ({"array3": np.array([np.nan])}, "damaged"),
    ],
)
def test_an_unusable_model_is_refused(tmp_path, change, cause):
    with np.load(BUNDLED / "liver.npz") as arrays:
        np.savez(tmp_path / "model.npz", **{**arrays, **change})
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "model.npz")
