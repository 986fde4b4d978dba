"""Make DICOM series as hospitals really send them, from one real series."""

import copy
import io
import itertools
import zipfile

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag
from pydicom.uid import generate_uid

PLANTED_NAME = "Plänted^<b>山田"


def real_series(scans):
    """At half the resolution, for speed, and with a name to look for in every output."""
    with zipfile.ZipFile(scans / "pancreas-dicom.zip") as archive:
        slices = [
            pydicom.dcmread(io.BytesIO(archive.read(name)))
            for name in sorted(archive.namelist())
            if name.startswith("ct/1")
        ]
    for dataset in slices:
        set_pixels(dataset, dataset.pixel_array[::2, ::2])
        dataset.PixelSpacing = [2 * length for length in dataset.PixelSpacing]
        dataset.PatientName = dataset.SeriesDescription = PLANTED_NAME
    return slices


def series_of(ct):
    """A series like the real one, on its grid and with its kind of header, from a CT in LPS."""
    corner = np.subtract(ct.GetOrigin(), (95, 95, 0)).tolist()
    grid = (256, 256, 79), sitk.Transform(), sitk.sitkLinear, corner, (2.1484375, 2.1484375, 3)
    (first,) = item(
        **dict.fromkeys(("AccessionNumber", "ReferringPhysicianName", "PatientBirthDate", "StudyID"), ""),
        **{name: generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")},
        **dict.fromkeys(("StudyDate", "SeriesDate", "AcquisitionDate"), "20120706"),
        **dict.fromkeys(("StudyTime", "SeriesTime", "AcquisitionTime"), "112419"),
        SpecificCharacterSet="ISO_IR 192", PatientName=PLANTED_NAME, SeriesDescription=PLANTED_NAME,
        SOPClassUID=pydicom.uid.CTImageStorage, Modality="CT", ImageType=["ORIGINAL", "PRIMARY", "AXIAL"],
        PatientID="Example-CT_001", PatientSex="O", PatientPosition="HFS", Manufacturer="", KVP=120,
        SeriesNumber=201, AcquisitionNumber=1, PositionReferenceIndicator="", ConvolutionKernel="B",
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0], PixelSpacing=[2.1484375] * 2, SliceThickness=3,
        SamplesPerPixel=1, PhotometricInterpretation="MONOCHROME2", PixelRepresentation=0,
        BitsAllocated=16, BitsStored=12, HighBit=11, RescaleIntercept=-1000, RescaleSlope=1,
    )  # fmt: skip
    first.ensure_file_meta()
    first.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    slices = []
    for index, hu in enumerate(sitk.GetArrayFromImage(sitk.Resample(ct, *grid, defaultPixelValue=-1000))[::-1]):
        position = [-275, -178.1, round(484.91 - 3 * index, 2)]
        (dataset,) = altered([first], InstanceNumber=index + 1, ImagePositionPatient=position)
        set_pixels(dataset, hu.clip(-1000, 3095) + 1000)
        pydicom.dcmwrite(stream := io.BytesIO(), dataset, enforce_file_format=True)
        slices.append(pydicom.dcmread(io.BytesIO(stream.getvalue())))
    return slices


def miniature(slices):
    """An odd number of pixels, so few that a test of headers takes no time."""
    copies = altered(slices)
    for dataset in copies:
        set_pixels(dataset, dataset.pixel_array[::15, ::15][:17, :15])
        dataset.PixelSpacing = [16, 17]
    return copies


def set_pixels(dataset, pixels):
    dataset.Rows, dataset.Columns = pixels.shape
    dataset.PixelData = np.ascontiguousarray(pixels, "<u2").tobytes()


def altered(slices, **values):
    """Copies with new instance UIDs. A value may be a function of the slice's place in the list."""
    copies = copy.deepcopy(slices)
    for index, dataset in enumerate(copies):
        dataset.SOPInstanceUID = generate_uid()
        for name, value in values.items():
            setattr(dataset, name, value(index) if callable(value) else value)
    return copies


def spoiled(slices, values):
    """Copies that hold the given text, valid or not. None removes an attribute."""
    copies = copy.deepcopy(slices)
    for dataset, (name, text) in itertools.product(copies, values.items()):
        dataset.pop(name, None)
        if text is not None:
            tag, content = Tag(name), (text + " " * (len(text) % 2)).encode()
            dataset[tag] = RawDataElement(tag, dictionary_VR(name), len(content), content, 0, True, True)
    return copies


def other_series(slices, **values):
    return altered(slices, **{"SeriesInstanceUID": generate_uid(), "SeriesNumber": 7} | values)


def tilted(slices, degrees=15):
    """Each slice lies further back than the one before, as with a tilted gantry, and its pixels make up for that."""
    copies = copy.deepcopy(slices)
    for index, dataset in enumerate(copies):
        x, y, z = dataset.ImagePositionPatient
        rows = round((index - len(slices) / 2) * 3 * np.tan(np.radians(degrees)) / dataset.PixelSpacing[0])
        set_pixels(dataset, np.roll(dataset.pixel_array, -rows, axis=0))
        dataset.ImagePositionPatient = [x, round(y + rows * dataset.PixelSpacing[0], 4), z]
    return copies


def item(**values):
    """A sequence of one."""
    dataset = pydicom.Dataset()
    dataset.update(values)
    return [dataset]


def multi_frame(slices):
    """One enhanced CT file, with the geometry and the rescale in its functional groups."""

    (whole,) = altered(slices[:1], SOPClassUID=pydicom.uid.EnhancedCTImageStorage, NumberOfFrames=len(slices))
    whole.PixelData = b"".join(dataset.PixelData for dataset in slices)
    whole.SharedFunctionalGroupsSequence = item(
        PixelMeasuresSequence=item(PixelSpacing=whole.PixelSpacing, SliceThickness=3),
        PlaneOrientationSequence=item(ImageOrientationPatient=whole.ImageOrientationPatient),
        PixelValueTransformationSequence=item(RescaleSlope=1, RescaleIntercept=whole.RescaleIntercept),
    )
    whole.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=item(ImagePositionPatient=dataset.ImagePositionPatient))[0] for dataset in slices
    ]
    for name in "PixelSpacing", "ImageOrientationPatient", "ImagePositionPatient", "RescaleSlope", "RescaleIntercept":
        delattr(whole, name)
    return [whole]


def saved(slices, folder):
    """Under names that have no suffix and say nothing of the order."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, dataset in enumerate(slices):
        dataset.save_as(folder / f"IM{index * 7919 % 10007}")
    return folder
