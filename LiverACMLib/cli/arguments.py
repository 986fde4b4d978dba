"""The arguments of the `liveracm` command."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`.")


class _Once(argparse.Action):
    """For an output's name: argparse would keep the last, and the others would silently not be written."""

    def __call__(self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, *_: Any) -> None:
        if getattr(options, self.dest) is not self.default:
            raise argparse.ArgumentError(self, "can be given only once")
        setattr(options, self.dest, value)


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return whole_number


def command_line() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="liveracm",
        description="Segment the liver and other organs in CT. Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"liveracm {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    example = command("example", "segment a public CT and write a picture of the result")
    example.add_argument(
        "-o", "--output", action=_Once, type=Path, default=Path("liveracm-example.png"), help="default: %(default)s"
    )

    segment = command("segment", "segment one CT")
    export = command("export", "write any format, and the report, from labels as they are now")
    plan = command("plan", "plan a resection, and give the liver that would remain")
    for one in segment, export, plan:
        one.add_argument("ct", metavar="CT", type=Path, help="DICOM (folder, file or zip), NIfTI, NRRD or MetaImage")
        one.add_argument(
            "-o",
            "--output",
            dest="outputs",
            metavar="OUTPUT",
            action="append",
            type=Path,
            default=[],
            required=one is segment,
            help=".nii.gz, .nii, .nrrd, .mha, .seg.nrrd, .stl or .dcm; repeat it to write several",
        )
        one.add_argument("--series", metavar="UID", help="the DICOM series' UID or number; add /2 for its second phase")
        one.add_argument("--rtstruct", action="store_true", help="make each .dcm output an RTSTRUCT, not a DICOM SEG")
        one.add_argument("--report", action=_Once, type=Path, metavar="FILE.html", help="also write a page to print")
        one.add_argument("--title", default="", metavar="TEXT", help="of the report")
        one.add_argument("--summary", action=_Once, type=Path, metavar="FILE.json", help="also write the figures")
    segment.add_argument("--probability", action=_Once, type=Path, metavar="FILE", help="also write the liver's")
    export.add_argument("labels", metavar="LABELS", type=Path, help="a label map or a .seg.nrrd")
    for one in export, plan:
        one.add_argument("--reviewed", action="store_true", help="say in every output that a person has reviewed them")
        one.add_argument("--reviewer", default="", metavar="NAME", help="with --reviewed: who that was")

    plan.add_argument(
        "--remove",
        required=True,
        metavar="OPERATION|5,6,7,8",
        help="segments, or right, left, extended-right, extended-left, left-lateral, right-posterior or right-anterior",
    )
    plan.add_argument(
        "--labels", type=Path, metavar="FILE", help="a corrected liver, with any layers; default: segment it"
    )
    plan.add_argument("--height-cm", type=float, metavar="N", help="with the weight, gives the standard liver volume")
    plan.add_argument("--weight-kg", type=float, metavar="N")
    plan.add_argument("--recipient-kg", type=float, metavar="N", help="for a living donation")

    batch = command("batch", "segment every scan under a folder")
    batch.add_argument("folder", metavar="FOLDER", type=Path)
    batch.add_argument(
        "-o", "--output", metavar="OUT", action=_Once, type=Path, required=True, help="gets labels and results.csv"
    )
    batch.add_argument("--jobs", type=_at_least(1), metavar="N", help="scans at a time; default: one a core, up to 4")
    batch.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which must see the same files")

    train = command("train", "train a model on your own labelled scans")
    train.add_argument("folder", metavar="FOLDER", type=Path, help="holds <case>/ct.nii.gz and <case>/labels.nii.gz")
    train.add_argument("-o", "--output", metavar="MODEL", type=Path, required=True, help="the model file to write")
    train.add_argument(
        "--recipe", choices=["default", "quick", "paper"], default="default", help="default: %(default)s"
    )
    train.add_argument("--atlases", type=_at_least(1), metavar="N", help="at most; default: 3, or 5 for the paper")
    train.add_argument("--carry-phases", action="store_true", help="label unlabelled phases from the portal one")
    train.add_argument("--start-from", metavar="MODEL|bundled", help="adapt this model, and say if that is better")
    train.add_argument("--seed", type=_at_least(0), default=0, help="default: %(default)s")

    evaluate = command("evaluate", "compare labels with a reference: Dice, and the SLIVER07 measures and score")
    evaluate.add_argument("found", metavar="FOUND", type=Path, help="a label map, or a folder of them")
    evaluate.add_argument("reference", metavar="REFERENCE", type=Path, help="the same; folders are paired by name")
    evaluate.add_argument("--json", dest="as_json", action="store_true", help="print JSON, not a table")

    for user in segment, export, plan, batch:
        user.add_argument("--model", type=Path, metavar="FILE", help="made by `liveracm train`; default: bundled")
    for worker in segment, batch:
        worker.add_argument("--organs", default="liver", metavar="liver|all|NAME,NAME", help="default: %(default)s")
    train.add_argument("--organs", metavar="liver|all|NAME,NAME", help="default: the liver, or with --layers none")
    train.add_argument("--shapes", type=Path, metavar="FOLDER", help="livers without a CT, as segments, for --layers")
    for worker in segment, export, batch, train:
        worker.add_argument("--layers", metavar="all|segments,veins,lesions", help="what lies inside the liver")
    for worker in segment, export, plan, batch, train:
        worker.add_argument("--threads", type=_at_least(1), metavar="N", help="default: all cores")
    for writer in example, segment, export, plan, train:
        writer.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    return parser
