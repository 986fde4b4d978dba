"""Each kind of reason, and what it does to an organ's status and to the whole."""

from dataclasses import replace

import pytest

from LiverACMLib.findings import Extent, Finding, Reason
from LiverACMLib.painting import paint
from LiverACMLib.review import checks, status, verdict
from LiverACMLib.scan.layout import Layout
from LiverACMLib.structures import LIVER, SPLEEN, named
from Testing.phantoms import ball, image_of

PANCREAS, KIDNEYS = named("pancreas"), named("right kidney").kin
FINDINGS = {LIVER: Finding(LIVER), SPLEEN: Finding(SPLEEN), PANCREAS: Finding(PANCREAS, experimental=True)}


@pytest.mark.parametrize(
    ("kind", "about", "own", "whole"),
    [
        ("outside", SPLEEN, "review", "ok"),
        ("uncertain", PANCREAS, "review", "ok"),
        ("missing", PANCREAS, "review", "ok"),
        ("uncertain", SPLEEN, "review", "review"),
        ("missing", SPLEEN, "review", "review"),
        ("outside", LIVER, "review", "review"),
        ("absent", LIVER, "absent", "absent"),
    ],
)
def test_only_some_reasons_reach_the_whole_and_all_do_without_a_liver(kind, about, own, whole):
    reasons = [Reason(kind, "", (about,))]
    assert status.status_from(status.reasons_about(about, reasons)) == own
    assert status.whole_status(FINDINGS, reasons) == whole
    assert status.whole_status({about: FINDINGS[about]}, reasons) == own


def test_a_doubt_about_the_scan_is_about_every_organ_and_about_absence_too():
    reasons = [verdict.about_absent(LIVER), verdict.STACKED]
    assert {status.status_from(status.reasons_about(organ, reasons)) for organ in FINDINGS} == {"review"}


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("odd shape", "shape is unusual"),
        ("uncertain", "(expected Dice 0.80)"),
        ("unjudged", "too few"),
        ("too large", "unusually large"),
        ("contested", "neigh"),
    ],
)
def test_each_concern_has_its_sentence(kind, words):
    (reason,) = verdict.about_concerns(Finding(SPLEEN, confidence=0.8).concerned(kind), [])
    assert (reason.kind, reason.about, words in reason.sentence) == (kind, (SPLEEN,), True)


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ({}, []),
        ({"volume_ml": 90}, ["unequal"]),
        ({"volume_ml": 90, "extent": Extent(["top"], [])}, []),
        ({"concerns": {"sides"}}, ["sides"]),
    ],
)
def test_a_pair_must_be_alike_and_lie_on_its_own_sides(changes, kinds):
    right, left = (Finding(kidney, volume_ml=150) for kidney in KIDNEYS)
    assert [
        one.kind for one in checks.about_pairs(dict(zip(KIDNEYS, (right, replace(left, **changes)), strict=True)))
    ] == kinds


def test_an_organ_that_loses_much_to_a_neighbour_is_contested():
    large, small = (replace(one, grid=replace(one.grid, origin=0 * one.grid.origin)) for one in (ball(40), ball(36)))
    _, (spleen, liver) = paint(
        [Finding(SPLEEN, large), Finding(LIVER, small)], Layout(image_of(large.voxels, [1.5] * 3))
    )
    assert (spleen.concerns, liver.concerns) == ({"contested"}, set())
    assert (spleen.volume_ml, liver.volume_ml) == pytest.approx((268 - 195, 195), rel=0.02)
