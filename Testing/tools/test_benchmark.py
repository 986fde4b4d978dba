import shlex
import sys

import pytest

from Testing.tools import benchmark


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read with the POSIX module `resource`")
def test_it_reports_each_stage_beside_a_peer(phantom_folder, phantom_model, capsys):
    code = """import sys; held = b"x" * 300_000_000; open(sys.argv[1]); print('{"a": 1, "b": 2, "c": 4}')"""
    scan, peer = next(phantom_folder.glob("*/ct.nii.gz")), shlex.join([sys.executable, "-c", code, "{input}"])
    benchmark.main(
        [str(scan), "--model", str(phantom_model), "--repeats", "1", "--peer", peer, "--peer-stages", "a", "b"]
    )
    table = dict(line.strip().rsplit(maxsplit=1) for line in capsys.readouterr().out.splitlines()[1:])
    assert float(table["peer in memory s"]) == 3
    assert 300 < float(table["peer command MB"]) < 350
    assert {"locate %", "mean-shift %", "surface %", "command s", "speed-up in memory"} <= set(table)
