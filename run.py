"""Set LiverACM up in .venv beside this file, then run the example or the tests.

python run.py example    segment a real CT and leave liveracm-example.png
python run.py test       run the tests; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {"example": (".", ["LiverACMLib", "example", "--overwrite"]), "test": (".[dev]", ["pytest", "-n2"])}


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in TASKS:
        print(__doc__, file=sys.stderr)
        return 2
    package, command = TASKS[arguments[0]]
    if not PYTHON.with_name("pip" + PYTHON.suffix).exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing what is missing into {ENVIRONMENT}", file=sys.stderr)
    failed = subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", package], cwd=ROOT)
    return failed or subprocess.call([PYTHON, "-m", *command, *arguments[1:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
