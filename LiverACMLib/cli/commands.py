"""What each `liveracm` command does. Results go to standard output, progress to standard error.

Each imports what only it needs: start-up is a large part of a command's time, and a scan read before numba is loaded
peaks lower in memory.
"""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import LiverACMLib

from ..errors import InputError
from ..export.files import check_suffix, staged
from ..export.formats import LABEL_SUFFIXES, REPORT_SUFFIXES, SUMMARY_SUFFIXES, Outputs
from ..scan.memory import hand_back, require_room_to_work
from ..scan.names import beside
from ..scan.reading import read_image
from ..scan.source import read_source
from ..structures import LAYERS, LIVER, all_organs, layers_named, organs_named

if TYPE_CHECKING:
    from ..result import Result


def segment(
    ct: Path,
    outputs: list[Path],
    organs: str,
    layers: str | None,
    series: str | None,
    rtstruct: bool,
    model: Path | None,
    summary: Path | None,
    probability: Path | None,
    report: Path | None,
    title: str,
    threads: int | None,
    overwrite: bool,
) -> None:
    wanted = organs_named(organs) or all_organs()
    files = Outputs(_checked(outputs, summary, report), wanted, rtstruct, probability, title, _layers(layers, model))
    with files.staged(overwrite, list(filter(None, [ct, model]))) as write:
        with _quietly():
            source = read_source(ct, series)
        files.check(source)
        require_room_to_work(source.image.GetNumberOfPixels(), threads)
        result = LiverACMLib.segment(
            source, organs=organs, layers=layers, model=model, threads=threads, progress=_on_stage
        )
        with _quietly():
            write(result)
    _print_result(result)


def export(
    ct: Path,
    labels: Path,
    outputs: list[Path],
    layers: str | None,
    model: Path | None,
    series: str | None,
    rtstruct: bool,
    summary: Path | None,
    report: Path | None,
    title: str,
    reviewed: bool,
    reviewer: str,
    threads: int | None,
    overwrite: bool,
) -> None:
    paths = _checked(outputs, summary, report)
    _check_reviewer(reviewed, reviewer)
    layers_named(layers)
    with _quietly():
        source = read_source(ct, series)
        require_room_to_work(source.image.GetNumberOfPixels(), threads)
        result = LiverACMLib.from_labels(source, labels, layers=layers, model=model, threads=threads)
        result = _signed(result, reviewer) if reviewed else result
        with Outputs.of(result, paths, rtstruct, title).staged(overwrite, _with_layers(labels)) as write:
            write(result)
    _print_result(result)


def plan(
    ct: Path,
    remove: str,
    labels: Path | None,
    outputs: list[Path],
    model: Path | None,
    series: str | None,
    rtstruct: bool,
    summary: Path | None,
    report: Path | None,
    title: str,
    reviewed: bool,
    reviewer: str,
    threads: int | None,
    overwrite: bool,
    **body: float | None,
) -> None:
    from ..planning import cuts, standards, wording

    cuts.cut_for(remove, None), standards.Body(**body)  # so that a slip is refused before any work
    _check_reviewer(reviewed, reviewer)
    if reviewed and not labels:
        raise InputError("--reviewed is said of labels that a person has seen; give them with --labels.")
    files = Outputs(
        _checked(outputs, summary, report), [LIVER], rtstruct, None, title, _layers("all", model), is_plan=True
    )
    with files.staged(overwrite, [ct, *_with_layers(labels)]) as write:
        with _quietly():
            source = read_source(ct, series)
        files.check(source)
        require_room_to_work(source.image.GetNumberOfPixels(), threads)
        if labels:
            result = LiverACMLib.from_labels(source, labels, layers="all", model=model, threads=threads)
            result = _signed(result, reviewer) if reviewed else result
        else:
            result = LiverACMLib.segment(source, layers="all", model=model, threads=threads, progress=_on_stage)
        planned = result.plan(remove, plane=None, **body)
        with _quietly():
            write(replace(planned.result, planned=planned))
    print(result.headline(), "", *wording.lines(planned.summary()), sep="\n")


def example(output: Path, overwrite: bool) -> None:
    from ..example import example_ct
    from ..export.picture import result_in_planes

    check_suffix(output, (".png",))
    with staged([output], overwrite) as drafts:
        ct = read_image(example_ct())
        require_room_to_work(ct.GetNumberOfPixels(), None)
        result = LiverACMLib.segment(ct, progress=_on_stage)
        result_in_planes(result, result.headline()).save(drafts[output], "PNG")
    print(result.headline(), *result.reasons, f"Picture: {output.resolve()}", sep="\n")


def batch(
    folder: Path,
    output: Path,
    organs: str,
    layers: str | None,
    model: Path | None,
    threads: int | None,
    jobs: int | None,
    scheduler: str | None,
) -> int:
    lines = LiverACMLib.batch(
        folder,
        output,
        organs=organs,
        layers=layers,
        model=model,
        jobs=jobs,
        threads=threads,
        scheduler=scheduler,
        progress=_reporter(),
    )
    statuses = Counter(line["status"] for line in lines)
    print(f"{output / 'results.csv'}:", ", ".join(f"{count} {status}" for status, count in statuses.items()))
    return int("failed" in statuses)


def train(
    folder: Path,
    output: Path,
    organs: str | None,
    layers: str | None,
    shapes: Path | None,
    recipe: str,
    start_from: str | None,
    atlases: int | None,
    carry_phases: bool,
    seed: int,
    threads: int | None,
    overwrite: bool,
) -> None:
    from ..training.adaptation import adapt_folder
    from ..training.from_folder import Settings, train_folder

    wanted = organs_named(organs or "liver") if organs or not layers else []
    if shapes and not layers:
        raise InputError("--shapes teaches the segments; give --layers too.")
    if not start_from:
        settings = Settings(wanted, recipe, atlases, carry_phases, seed, layers_named(layers), shapes)
        print(*train_folder(folder, output, settings, _reporter(), threads, overwrite), sep="\n")
        return
    if wanted != [LIVER] or layers:
        raise InputError(
            "--start-from adapts the liver alone; leave out --organs and --layers, or train from the start."
        )
    if recipe != "default" or atlases or carry_phases:
        raise InputError("--start-from keeps that model's recipe; leave out --recipe, --atlases and --carry-phases.")
    start = None if start_from == "bundled" else start_from
    comparison = adapt_folder(folder, output, _reporter(), start, seed, threads, overwrite)
    print(f"Adapted model: {output}", comparison.verdict(), sep="\n")


def evaluate(found: Path, reference: Path, as_json: bool) -> None:
    with _quietly():
        scores = LiverACMLib.evaluate(found, reference)
    if as_json:
        print(json.dumps(scores, indent=2))
    elif "cases" in scores:
        if scores["unpaired"]:
            print("Not scored, as only one folder has them:", ", ".join(scores["unpaired"]))
        cases = [*scores["cases"].items(), ("mean", scores["mean"])]
        _print_table([(f"{case} {organ}", row) for case, organs in cases for organ, row in organs.items()])
    else:
        _print_table(list(scores.items()))


def _checked(outputs: list[Path], summary: Path | None, report: Path | None) -> list[Path]:
    wanted = [(path, LABEL_SUFFIXES) for path in outputs] + [(summary, SUMMARY_SUFFIXES), (report, REPORT_SUFFIXES)]
    for path, suffixes in wanted:
        if path:
            check_suffix(path, suffixes)
    return [path for path, _ in wanted if path]


def _layers(choice: str | None, model: Path | None) -> Sequence[str]:
    """Only a model file of the user's own can lack one, and it is not loaded unless it must be."""
    names = layers_named(choice)
    if names is None and model:
        from ..request import layers_for

        return layers_for(choice, model)[0]
    return LAYERS if names is None else names


def _with_layers(labels: Path | None) -> list[Path]:
    return [labels, *(path for name in LAYERS if (path := beside(labels, name)).exists())] if labels else []


def _signed(result: "Result", reviewer: str) -> "Result":
    """Nobody has seen the layers that were found only now."""
    return replace(result.mark_reviewed(reviewer), unsigned=result.unsigned)


def _check_reviewer(reviewed: bool, reviewer: str) -> None:
    if reviewer and not reviewed:
        raise InputError("--reviewer names who has reviewed the labels; give --reviewed too.")


def _print_result(result: "Result") -> None:
    """Every organ's reasons, also those that leave the whole result `ok`."""
    of_layers = dict.fromkeys(reason for reasons in result.layer_reasons.values() for reason in reasons)
    print(result.headline(), *(reason.sentence for reason in result.causes), *of_layers, *result.notes, sep="\n")


def _print_table(rows: list[tuple[str, dict[str, Any]]]) -> None:
    headings = "dice", "voe %", "rvd %", "assd mm", "rmsd mm", "msd mm", "score"
    width = max([12, *(len(name) for name, _ in rows)])
    print(f"{'label':{width}}", *(f"{heading:>8}" for heading in headings))
    for name, row in rows:
        cells = ("-" if value is None else f"{value:.{4 if key == 'dice' else 2}f}" for key, value in row.items())
        print(f"{name:{width}}", *(f"{cell:>8}" for cell in cells))


def _reporter() -> Callable[[str], None]:
    started = time.monotonic()

    def report(step: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        print(f"{minutes:3}:{seconds:02}  {step}", file=sys.stderr, flush=True)

    return report


def _on_stage(stage: str) -> None:
    if stage == "compile":
        print("Compiling for this computer. Only the first run of its kind does this.", file=sys.stderr, flush=True)
    elif stage == "labels":
        hand_back()  # or their image would come on top of all that the stages had used


@contextmanager
def _quietly() -> Iterator[None]:
    """Readers and writers print their own complaints to standard error, which would bury the one line of a refusal."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
