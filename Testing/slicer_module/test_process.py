import importlib
import os
import signal
import subprocess
import sys

import pytest


def test_the_worker_is_kept_from_the_plug_in_that_the_launcher_names(launcher, logic, ct_node):
    assert subprocess.run([launcher, "-c", "import SimpleITK"], capture_output=True).returncode
    assert logic.segment(ct_node).GetSegmentation().GetSegment("liver")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a pipe's size be set")
def test_a_pipe_that_may_not_be_widened_still_carries_the_scan(logic, process, ct_node, monkeypatch):
    def refuse(*arguments):
        refused.append(arguments)
        raise PermissionError

    refused = []
    process.stop_worker()
    monkeypatch.setattr("fcntl.fcntl", refuse)
    assert logic.segment(ct_node).GetSegmentation().GetSegment("liver")
    assert refused


def test_a_worker_that_cannot_start_says_why(launcher, ct_node, panel, click):
    (launcher.parent / "sitecustomize.py").write_text("raise SystemExit('/home/Jane Roe/libz.so.1: invalid header')")
    click()
    assert "libz.so.1: invalid header" in panel.ui.messageLabel.text
    assert "Roe" not in panel.ui.messageLabel.text


def test_a_crash_is_named(application, launcher, process, ct_node, panel):
    panel.ui.segmentButton.click()
    application.wait_until(lambda: process.Job.worker.pid)
    os.kill(process.Job.worker.pid, signal.SIGABRT)
    application.wait_until(lambda: panel.job is None)
    assert "Fatal Python error: Aborted" in panel.ui.messageLabel.text


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("ModuleNotFoundError: No module named 'numba'", None),
        ("  what():  std::bad_alloc", "what():  std::bad_alloc"),
        ("ImportError: libGL.so.1: cannot open shared object file", None),
        ("ImportError: /home/Jane Roe/lib/_gdcm.so: undefined symbol: f", "ImportError: _gdcm.so: undefined symbol: f"),
        (r"OSError: [Errno 5] Bad disk: 'C:\\scans\\O'Roe, Jane'", "OSError: [Errno 5] Bad disk: …"),
        ("Cannot open /scans/Roe, Jane: no such file", "Cannot open …: no such file"),
        (r"Cannot open \\server\Jane Roe", "Cannot open …"),
        ("ERROR: Jane Roe.nii.gz is short: 3 bytes", "ERROR: …: 3 bytes"),
        ("Bad value: van Roe^Jane Mary", "Bad value: …"),
        ('Bad value "Jane Roe" in 1.2.840.99 of 1961-02-03', "Bad value … in … of …"),
    ],
)
def test_error_lines_keep_the_cause_and_lose_the_identifiers(extension, line, shown):
    last_errors = importlib.import_module("LiverACMSlicer.error_lines").last_errors
    assert last_errors(["Traceback (most recent call last):", '  File "/a/b.py"', "    f()", line]) == [shown or line]
