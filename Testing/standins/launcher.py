"""PythonSlicer: it prints a line, sets Slicer's variables whatever its parent passed, and runs Python as its child."""

import sys

# Slicer 5.10's ITK plug-in crashes PyPI's SimpleITK, which loads whatever lies in ITK_AUTOLOAD_PATH.
_PLUG_IN = """
import os, sys

def load_plug_in(event, arguments):
    if event == "import" and arguments[0] == "SimpleITK" and os.environ.get("ITK_AUTOLOAD_PATH"):
        os.abort()

sys.addaudithook(load_plug_in)
"""


def write_launcher(folder):
    (folder / "sitecustomize.py").write_text(_PLUG_IN)
    (folder / "PythonSlicer").write_text(
        f'#!/bin/sh\necho starting\nulimit -c 0\nexport ITK_AUTOLOAD_PATH="{folder}" PYTHONPATH="{folder}"\n'
        f'"{sys.executable}" "$@"\nexit $?\n'
    )
    (folder / "PythonSlicer").chmod(0o755)
