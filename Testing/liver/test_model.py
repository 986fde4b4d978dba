import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib import InputError
from LiverACMLib.learning.modelfile import FORMAT_VERSION
from LiverACMLib.liver.model import BUNDLED, bundled_model, load_model, save_model


def test_the_bundled_model_is_small_plain_and_described():
    assert BUNDLED.stat().st_size <= 8_000_000
    with np.load(BUNDLED, allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} <= set("fiu")
        assert sum(arrays[name].ndim == 3 for name in arrays) == len(bundled_model().spaces) > 1
    assert bundled_model().name in BUNDLED.with_name("README.md").read_text(encoding="utf-8")


def test_saving_a_loaded_model_loses_nothing(phantom_model, tmp_path):
    save_model(load_model(phantom_model), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == phantom_model.read_bytes()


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
    with np.load(io.BytesIO(BUNDLED.read_bytes())) as arrays:
        np.savez(tmp_path / "model.npz", **{**arrays, **change})
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "model.npz")
