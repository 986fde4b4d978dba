"""The one function behind Python, the command line and Slicer. It runs the stages that a request needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .errors import InputError
from .findings import Finding, Reason
from .model import Model, ModelChoice
from .painting import paint
from .request import Request, request_for
from .result import Result
from .review import verdict
from .review.extent import extent_of
from .scan.coverage import CoveredScan
from .scan.parallel import is_compiled, kernel, using_threads
from .scan.resample import compile_for_any_scan
from .scan.source import ImageChoice, Source, open_ct
from .stages.anatomy import Anatomy
from .stages.liver.pipeline import find_liver
from .stages.orientation import best_reversal
from .structures import LIVER, OrganChoice

Progress = Callable[[str], None]

# Leads in the vote on orientation: above the first a scan is segmented both ways round, and above the second the vote
# alone is cause for review.
_CLOSE_VOTE, _CLEAR_VOTE = -0.03, 0.1


def segment(
    image: ImageChoice,
    *,
    series: str | None = None,
    organs: OrganChoice = "liver",
    layers: OrganChoice | None = None,
    model: ModelChoice = None,
    threads: int | None = None,
    progress: Progress = lambda stage: None,
) -> Result:
    """Segment the liver, with its tumours and vessels, and any other organs in a CT.

    Args:
        image: A 3-D CT in Hounsfield units, in any orientation: a SimpleITK or nibabel image, or the path of a NIfTI,
            NRRD or MetaImage file, a DICOM folder, one file of a series, or a zip.
        series: Where a DICOM path holds several scans, the UID or number of one; "/2" after it names a phase.
        organs: "all", or names such as ["liver", "spleen"] or "liver,spleen". Only the work for those is done.
        layers: "all", or any of "segments", "veins" and "lesions": what to find inside the liver.
        model: A file made by `liveracm train`; the bundled model by default.
        threads: All cores by default. The labels are the same for any number.
        progress: Called with the name of each stage as it begins.

    Raises:
        InputError: The image, the model or an argument cannot be used. The message says why.
    """
    if threads is not None and threads < 1:
        raise InputError(f"threads is {threads}; give 1 or more.")
    request, source = request_for(organs, model, layers), open_ct(image, series)
    if not is_compiled(_sentinel):
        progress("compile")
        compile_for_any_scan()
    with using_threads(threads):
        progress("orientation")
        view = _right_way_round(source, request, progress)
        findings = [view.liver] if view.liver and LIVER in request.wanted else []
        if request.organs:
            from .stages.organs.pipeline import find_organs

            others = [organ for organ in request.wanted if organ != LIVER]
            findings += find_organs(view.anatomy, request.organs, others, view.liver, progress)

        progress("labels")
        scan = view.anatomy.scan
        labels, findings = paint([_on_covered_part(finding, scan) for finding in findings], scan.layout)

        progress("confidence")
        result = Result.of(labels, findings, view.reasons(findings), request.model_name, source, view.anatomy)
    if not request.layers:
        return result
    progress("layers")
    return result.with_layers(request.layers, Model(layers=request.layer_model), threads)


def _on_covered_part(finding: Finding, scan: CoveredScan) -> Finding:
    if finding.probability is None:
        return finding
    return replace(finding, extent=extent_of(finding.probability, scan), probability=scan.cleared(finding.probability))


@kernel
def _sentinel() -> None:
    pass


@dataclass(frozen=True, eq=False)
class _View:
    """The scan one way round, and its liver if that was looked for."""

    anatomy: Anatomy
    liver: Finding | None
    suspect_axes: tuple[int, ...] = ()  # those along which the header seems to point the wrong way

    @property
    def liver_ml(self) -> float:
        return self.liver.probability.millilitres if self.liver and self.liver.probability else 0.0

    @property
    def error(self) -> float:
        return 1 - ((self.liver and self.liver.confidence) or 0)

    def reasons(self, findings: list[Finding]) -> list[Reason]:
        found = [finding.structure for finding in findings if finding.volume_ml]
        if not (self.suspect_axes and found):
            return []
        turned, paired = self.anatomy.scan.layout.reversed_axes, [organ for organ in found if organ.side]
        sides = [verdict.about_sides(paired, named_by_file=turned == (2,) or 2 not in turned)] if paired else []
        return [verdict.about_orientation(self.suspect_axes, bool(turned), found), *sides]


def _right_way_round(source: Source, request: Request, progress: Progress) -> _View:
    """The vote proposes another way round, and the liver's confidence both ways decides."""
    anatomy = Anatomy(CoveredScan(source.image), request.anatomy)
    reversed_axes, lead = best_reversal(anatomy.whole, anatomy.scan.axes, request.liver.orientation)
    # A good liver also overrules the anatomy's classifier, if that took this for a head or a limb.
    if LIVER not in request.wanted and lead <= _CLOSE_VOTE and anatomy.is_trunk:
        return _View(anatomy, None)
    as_given = _View(anatomy, find_liver(anatomy, request.liver, progress))
    if lead <= _CLOSE_VOTE:
        return as_given
    other_way = Anatomy(CoveredScan(source.image, reversed_axes), request.anatomy)
    turned = _View(other_way, find_liver(other_way, request.liver, progress), reversed_axes)
    if lead <= _CLEAR_VOTE:  # turning must then give a whole, good liver that is clearly the better
        is_better = turned.error <= 0.75 * as_given.error and turned.error < 0.1 and turned.liver_ml > 300
        return turned if is_better else as_given
    if as_given.liver_ml:  # after a clear vote, turning need only be not clearly worse
        # A spleen makes a small but confident liver, so size counts too.
        is_far_larger = turned.liver_ml > 2 * as_given.liver_ml and turned.error < 0.1
        is_worse = not turned.liver_ml or (turned.error > 1.3 * as_given.error and not is_far_larger)
        return replace(as_given, suspect_axes=reversed_axes) if is_worse else turned
    return turned if turned.liver_ml or anatomy.is_trunk else as_given
