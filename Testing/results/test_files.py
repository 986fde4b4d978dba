import pytest

from LiverACMLib import InputError
from LiverACMLib.results.files import staged


def write_then(outputs, overwrite, afterwards):
    with staged(outputs, overwrite) as drafts:
        for draft in drafts.values():
            draft.write_text("new")
        afterwards()


def test_a_failure_leaves_nothing_new_and_everything_old(tmp_path):
    (tmp_path / "old").write_text("edited")
    with pytest.raises(ZeroDivisionError):
        write_then([tmp_path / "old", tmp_path / "folder/new"], True, lambda: 1 / 0)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "edited"}


def test_a_file_saved_during_the_run_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="already exists"):
        write_then([tmp_path / "a", tmp_path / "b"], False, lambda: (tmp_path / "b").write_text("edited"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "edited"}


def test_a_file_that_another_program_holds_open_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(*paths):
        raise PermissionError

    (tmp_path / "results.csv").write_text("old")
    monkeypatch.setattr("os.replace", refuse)
    with pytest.raises(InputError, match=r"results\.csv cannot be replaced; close"):
        write_then([tmp_path / "results.csv"], True, lambda: None)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"results.csv": "old"}
