import csv

import pytest

from LiverACMLib.training.recipes import RECIPES
from Testing.phantoms import TINY, write_cases
from Testing.tools import crossvalidate


def test_a_fold_is_scored_on_unseen_patients_and_resumes(tmp_path, monkeypatch):
    scans = write_cases(tmp_path / "scans", ["btcv1", "lits1", "lits2", "lits3", "msd1", "other"])
    for name in "lits3", "msd1":
        (scans / name / "case.json").write_text('{"patient": "btcv1"}')
    seen, train = [], crossvalidate.train_liver
    monkeypatch.setattr(crossvalidate, "train_liver", lambda cases, *rest: seen.extend(cases) or train(cases, *rest))
    monkeypatch.setitem(RECIPES, "default", TINY)
    command = [str(scans), str(tmp_path / "out"), "--folds", "0"]
    crossvalidate.main(command)
    crossvalidate.main(command)

    assert [case.patient for case in seen] == ["lits1", "lits2", "other"]
    rows = list(csv.DictReader((tmp_path / "out/scans.csv").read_text().splitlines()))
    assert {row["case"]: float(row["dice"]) > 0.9 for row in rows} == {"btcv1": True, "lits3": True}
    assert (tmp_path / "out/worst.png").stat().st_size > 10_000
    with pytest.raises(SystemExit):
        crossvalidate.main([*command, "--seed", "1"])
    (tmp_path / "changed.py").write_text("changed = True")
    monkeypatch.setattr(crossvalidate.LiverACMLib, "__path__", [*crossvalidate.LiverACMLib.__path__, str(tmp_path)])
    with pytest.raises(SystemExit):
        crossvalidate.main(command)
