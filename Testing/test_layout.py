import ast
import graphlib
import importlib.util
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A part may import only itself and the parts of lower rank. All that is not listed sits on top.
LAYERS = "errors __version__", "structures", "scan captions", "learning findings", "stages painting", "review model"
LAYERS += "layers", "planning", "export request", "result", "segmentation drawn", "training cohort"
RANKS = {part: rank for rank, parts in enumerate(LAYERS) for part in parts.split()}
ENTRY_POINTS = {"__init__", "__main__", "LiverACM", "case_jobs"}


def files_in(folder):
    found = (path for path in (ROOT / folder).rglob("*") if path.is_file())
    return {path for path in found if "__pycache__" not in path.parts and not path.name.startswith(".")}


def imports_of(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    tree = ast.parse(path.read_bytes())
    if path.name != "__init__.py":  # which loads by name what it imports for type checkers
        tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_point_one_way():
    for path in (ROOT / "LiverACMLib").rglob("*.py"):
        part = path.relative_to(ROOT).with_suffix("").parts[1]
        for top, *rest in imports_of(path):
            assert top not in ("slicer", "qt", "vtk", "Testing"), path
            if top == "LiverACMLib" and part in RANKS and rest[:1] != [part]:
                assert RANKS.get(rest[0] if rest else "", 99) < RANKS[part], path


def test_no_file_imports_one_that_imports_it_and_none_is_left_unused():
    def dotted(parts):
        return ".".join(parts).removeprefix("LiverACM.")  # Slicer puts that folder itself on the path

    paths = [*(ROOT / "LiverACMLib").rglob("*.py"), *(ROOT / "LiverACM").rglob("*.py")]
    files = {dotted(path.relative_to(ROOT).with_suffix("").parts): path for path in paths}
    needs = {
        module: {dotted(parts) for name in imports_of(path) for parts in (name, name[:-1])} & set(files)
        for module, path in files.items()
    }
    graphlib.TopologicalSorter(needs).prepare()  # raises on a cycle
    assert {module.split(".")[-1] for module in set(files).difference(*needs.values())} == ENTRY_POINTS


@pytest.mark.parametrize(("lists", "folder"), [(".", "LiverACMLib"), ("LiverACM", "LiverACM")])
def test_the_cmake_lists_match_the_tree(lists, folder):
    text = (ROOT / lists / "CMakeLists.txt").read_text(encoding="utf-8")
    listed = {ROOT / lists / name for name in re.findall(r"^    (\S+\.\w+)$", text, re.MULTILINE)}
    assert listed == files_in(folder) - {ROOT / lists / "CMakeLists.txt"}


def test_the_extension_installs_its_licence():
    resources = re.search(r"RESOURCES([^)]*)", (ROOT / "CMakeLists.txt").read_text(encoding="utf-8"))[1].split()
    assert {"LICENSE", "LiverACMLib/models/LICENSE.txt"} <= set(resources)


def test_the_wheel_holds_the_whole_core_and_runs_from_elsewhere(tmp_path):
    source = tmp_path / "source"
    for path in {*files_in("LiverACMLib"), ROOT / "pyproject.toml", ROOT / "README.md", ROOT / "LICENSE"}:
        (source / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        (source / path.relative_to(ROOT)).write_bytes(path.read_bytes())
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {ROOT / name for name in wheel.namelist() if ".dist-info" not in name} == files_in("LiverACMLib")
        wheel.extractall(tmp_path / "site")
    code = "from LiverACMLib import model, request; request.request_for('all'); print(model.BUNDLED)"
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    assert str(tmp_path) in subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
    )
