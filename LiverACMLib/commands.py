"""What each `liveracm` command does. Results go to standard output, progress to standard error.

Each imports what only it needs: start-up is a large part of a command's time, and a scan read before numba is loaded
peaks lower in memory.
"""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import LiverACMLib

from .errors import InputError
from .labels import NAMES
from .results.exports import check_outputs, export, files_by_organ
from .results.files import IMAGE_SUFFIXES, check_suffix, require_apart, staged
from .scan.memory import require_room_to_work
from .scan.reading import read_image
from .scan.source import read_source


def segment(
    ct: Path,
    outputs: list[Path],
    organs: str,
    series: str | None,
    rtstruct: bool,
    model: Path | None,
    summary: Path | None,
    probability: Path | None,
    report: Path | None,
    threads: int | None,
    overwrite: bool,
) -> None:
    check_outputs(outputs, rtstruct)
    by_organ = {output: files_by_organ(output, organs) for output in outputs}
    beside = [path for files in by_organ.values() for path in files.values()]
    written = list(filter(None, [*outputs, probability, summary, report, *beside]))
    with staged(written, overwrite, list(filter(None, [ct, model]))) as drafts:
        for path, suffixes in (probability, IMAGE_SUFFIXES), (summary, (".json",)), (report, (".html", ".htm")):
            if path:
                check_suffix(path, suffixes)
        with _quietly():
            source = read_source(ct, series)
        check_outputs(outputs, rtstruct, source)
        if source.stack:
            require_apart(written, {frame.file.path for frame in source.stack.frames})
        require_room_to_work(source.image.GetNumberOfPixels(), threads)
        result = LiverACMLib.segment(source, organs=organs, model=model, threads=threads, progress=_explain_wait)
        for output, files in by_organ.items():
            with _quietly():
                export(result, source, drafts[output], rtstruct, {organ: drafts[path] for organ, path in files.items()})
        if report:
            from .results.report import write_report

            write_report(result, source.image, drafts[report])
        del source  # makes room for the probability map
        if probability:
            from .results.label_maps import write_on_scan

            with _quietly():
                write_on_scan(result, result.probability, drafts[probability])
        if summary:
            drafts[summary].write_text(json.dumps(result.summary(), indent=2) + "\n", encoding="utf-8")
    print(result.headline(), *result.reasons, *result.notes, sep="\n")


def example(output: Path, overwrite: bool) -> None:
    from .example import example_ct
    from .results.picture import ORANGE, three_planes

    check_suffix(output, (".png",))
    with staged([output], overwrite) as drafts:
        ct = read_image(example_ct())
        require_room_to_work(ct.GetNumberOfPixels(), None)
        result = LiverACMLib.segment(ct, progress=_explain_wait)
        three_planes(ct, [(result.labels, ORANGE)], result.headline()).save(drafts[output], "PNG")
    print(result.headline(), *result.reasons, f"Picture: {output.resolve()}", sep="\n")


def batch(
    folder: Path,
    output: Path,
    organs: str,
    model: Path | None,
    threads: int | None,
    jobs: int | None,
    scheduler: str | None,
) -> int:
    from .cohort.batch import segment_folder

    statuses = Counter(
        row.status
        for row in segment_folder(folder, output, _reporter(), model, threads, jobs, scheduler, organs=organs)
    )
    print(f"{output / 'results.csv'}:", ", ".join(f"{count} {status}" for status, count in statuses.items()))
    return int("failed" in statuses)


def train(
    folder: Path,
    output: Path,
    organs: str,
    recipe: str,
    start_from: str | None,
    atlases: int | None,
    carry_phases: bool,
    seed: int,
    threads: int | None,
    overwrite: bool,
) -> None:
    from . import adaptation, training
    from .learning.cases import all_cases
    from .liver.recipes import RECIPES
    from .model import Model, save_model
    from .organs.recipe import ORGAN_RECIPES
    from .scan.parallel import using_threads

    if start_from:
        if organs != "liver":
            raise InputError("--start-from adapts the liver alone; leave out --organs, or train from the start.")
        if recipe != "default" or atlases or carry_phases:
            raise InputError(
                "--start-from keeps that model's recipe; leave out --recipe, --atlases and --carry-phases."
            )
        start = None if start_from == "bundled" else start_from
        comparison = adaptation.adapt_folder(folder, output, _reporter(), start, seed, threads, overwrite)
        print(f"Adapted model: {output}", comparison.verdict(), sep="\n")
        return
    folders = all_cases(folder)
    settings = replace(RECIPES[recipe], atlases=atlases or RECIPES[recipe].atlases)
    inputs = [path for case in folders for path in (case.ct, case.labels)]
    with staged([output], overwrite, inputs) as drafts, using_threads(threads):
        report, lines = _reporter(), []
        others = training.train_others(folders, ORGAN_RECIPES[recipe], seed, report) if organs == "all" else None
        liver, cases = training.train(folders, settings, seed, report, carry_phases, optional=bool(others))
        if liver:
            patients = len({case.patient for case in cases})
            lines.append(f"Trained a liver model on {len(cases)} scans of {patients} patients: {output}")
        save_model(Model(liver, others), drafts[output])
    if others:
        lines.append(f"Trained an organ model{'' if liver else ', to be used with the bundled liver model'}: {output}")
        lines += [score.in_words() for score in others.scores]
    print(*lines, sep="\n")


def evaluate(found: Path, reference: Path, as_json: bool) -> None:
    from .results import measures

    with _quietly():
        by_label = measures.evaluate_files(found, reference)
    rows = {NAMES.get(label, f"label {label}"): asdict(values) for label, values in by_label.items()}
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    headings = "dice", "voe %", "rvd %", "assd mm", "rmsd mm", "msd mm", "score"
    print(f"{'label':12}", *(f"{heading:>8}" for heading in headings))
    for name, row in rows.items():
        cells = ("-" if value is None else f"{value:.{4 if key == 'dice' else 2}f}" for key, value in row.items())
        print(f"{name:12}", *(f"{cell:>8}" for cell in cells))


def _reporter() -> Callable[[str], None]:
    started = time.monotonic()

    def report(step: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        print(f"{minutes:3}:{seconds:02}  {step}", file=sys.stderr, flush=True)

    return report


def _explain_wait(stage: str) -> None:
    if stage == "compile":
        print("Compiling for this computer. Only the first run of its kind does this.", file=sys.stderr, flush=True)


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
