import re
import shutil
from dataclasses import replace
from datetime import date

import pytest
import SimpleITK as sitk

from LiverACMLib import from_labels
from LiverACMLib.cli import main
from LiverACMLib.export.report import write_report
from LiverACMLib.findings import Reason
from LiverACMLib.scan.source import Provenance, Source, read_source
from Testing.browser import printed
from Testing.phantoms import torso, voxels_of


@pytest.fixture
def report(series_folder, tmp_path):
    assert (
        main(["segment", str(series_folder), "-o", str(tmp_path / "o.nii"), "--report", str(tmp_path / "r.html")]) == 0
    )
    return tmp_path / "r.html"


def test_it_gives_the_figures_and_nothing_of_the_patient(report, series_folder, series_result, slices):
    page = report.read_text(encoding="utf-8")
    mean_hu = voxels_of(read_source(series_folder).image)[voxels_of(series_result.labels) == 1].mean()
    assert f"{series_result.volumes_ml['liver']:.0f} mL" in page
    assert f"<b>{mean_hu:.0f} HU" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * (3 + len(series_result.uncertain_places))
    assert not any(text in page for text in ("Plänted", "山田", slices[0].PatientID, slices[0].StudyDate))


def test_text_stays_text(small_ct, small_result, tmp_path):
    result = replace(small_result, causes=(Reason("input", "<script>&"),), model="<img>").mark_reviewed("<i>Ann")
    write_report(result, tmp_path / "r.html", "</title><u>")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;&amp;" in page
    assert "Model: &lt;img&gt;" in page.partition("<footer>")[2]
    assert "Reviewed by &lt;i&gt;Ann on" in page
    assert page.count("&lt;/title&gt;&lt;u&gt;") == 2


def test_drawn_labels_without_a_liver_claim_no_confidence(small_ct, small_organs, tmp_path):
    from_labels(small_ct, (small_organs.labels == 2) * 2).save(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"Spleen volume<dd><b>{small_organs.volumes_ml['spleen']:.0f} mL" in page
    assert f"Not reviewed.</b> Edited: spleen. Report of {date.today().day} " in page
    assert "Through the whole spleen" in page
    assert not re.search("Dice|least sure|[Ll]iver ", page)


def test_a_spectral_image_is_named_beside_each_attenuation(small_ct, small_organs, tmp_path):
    provenance = Provenance(notes=("A <note>.",), image_kind="virtual unenhanced")
    result = replace(small_organs, source=Source(small_ct, provenance=provenance))
    write_report(result, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert re.findall(r"(?: HU</b>|<th>Attenuation)[^(<]*([^<\n]*)", page) == ["(virtual unenhanced image)"] * 3
    assert "<li>A &lt;note&gt;." in page
    assert (result.summary()["image_kind"], result.summary()["notes"]) == ("virtual unenhanced", ["A <note>."])


def test_a_scan_without_a_liver_has_a_report_and_an_empty_surface(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sitk.WriteImage(torso(0)[0] * 0 - 1000, "air.nii")
    assert main(["segment", "air.nii", "-o", "o.stl", "--report", "r.html"]) == 0
    assert "No liver was found" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (tmp_path / "o.stl").stat().st_size == 84


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_prints_it_on_one_page_with_its_pictures(report):
    pdf = printed(report)
    assert (len(re.findall(rb"/Type /Page\b", pdf)), pdf.count(b"/Width 1200")) == (1, 3)


def test_all_organs_add_their_volumes_their_marks_and_the_liver_against_the_spleen(small_ct, small_organs, tmp_path):
    write_report(small_organs, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"{small_organs.liver_minus_spleen_hu:+.0f} HU</b>, ratio {small_organs.liver_to_spleen_ratio:.2f}" in page
    assert f"Left lung<td>{small_organs.volumes_ml['left lung']:.0f} mL (experimental, partial)" in page
    assert "Bladder<td>not found (experimental)" in page
