import pytest
import SimpleITK as sitk

from LiverACMLib.review.label_checks import label_fault
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.structures import LIVER, all_organs


@pytest.fixture(scope="module")
def abdomen(scans):
    return [sitk.ReadImage(scans / f"example-ct{part}.nii.gz") for part in ("", "-labels")]


def fault(ct, labels, learned=None):
    return label_fault(OrientedScan(ct), OrientedScan(labels), learned or all_organs())


def test_true_labels_pass(abdomen, scans):
    assert fault(*abdomen) is None
    assert fault(*(sitk.ReadImage(scans / f"msd001-{part}.nii.gz") for part in ("ct", "labels"))) is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({1: 2, 2: 1}, "label 1 is not the liver, as it lies on the left"),
        ({1: 0, 3: 1}, "label 1 is not the liver, as it is too small"),
        ({1: 0, 6: 1}, "label 1 is not the liver, as it covers much air"),
        ({3: 4, 4: 3}, "label 3 is not the right kidney, as it lies on the left"),
        ({1: 255}, "has the value 255; number the liver 1"),
    ],
)
def test_another_numbering_is_refused_with_its_cause(abdomen, changes, cause):
    assert cause in fault(abdomen[0], sitk.ChangeLabel(abdomen[1], changes))


@pytest.mark.parametrize("learned", [[LIVER], all_organs()])
def test_a_tumour_numbered_as_the_spleen_is_refused(scans, learned):
    ct, labels, lesions = (sitk.ReadImage(scans / f"msd001-{part}.nii.gz") for part in ("ct", "labels", "lesions"))
    assert "label 2 (spleen) lies inside the liver" in fault(ct, sitk.Maximum(labels, 2 * lesions), learned)
