"""A DICOM segmentation on the labels' own grid, which for a regular series is that of its slices.

The geometry is what reading measured. The source's headers may be stale, or differ from slice to slice.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import highdicom
import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.tag import Tag
from pydicom.uid import ExplicitVRLittleEndian, SegmentationStorage, generate_uid
from pydicom.valuerep import format_number_as_ds
from scipy import ndimage

from .. import __version__
from ..captions import segment_name, volume_text
from ..scan.dicom.files import File, reading
from ..scan.dicom.stacks import Stack
from ..scan.dicom.volume import ON_GRID
from ..scan.layout import array_view
from ..structures import Structure
from .dicom_common import (
    LONGEST_TEXT,
    algorithm_type,
    coded,
    digests,
    item,
    new_instance,
    organ_code,
    reference,
    source_headers,
    subject,
    uid_in,
)
from .sheets import Sheet

if TYPE_CHECKING:
    from ..result import Result

Planes = list[tuple[int, int]]  # for each frame, its segment's number and its slice of the labels


def write_seg(result: Result, sheets: Sequence[Sheet], stack: Stack, path: Path) -> None:
    labels, voxels = result.labels, {sheet: array_view(sheet.image_of()) for sheet in sheets}
    # DICOM numbers segments from 1 without gaps, which a model that lacks an organ would leave.
    parts = dict(enumerate(((sheet, one) for sheet in sheets for one in sheet.structures), 1))
    boxes = {sheet: ndimage.find_objects(voxels[sheet], sheet.structures[-1].value) for sheet in sheets}
    planes = [
        (number, level)
        for number, (sheet, one) in parts.items()
        if (box := boxes[sheet][one.value - 1])
        for level in range(box[0].start, box[0].stop)
        if (voxels[sheet][level][box[1:]] == one.value).any()
    ] or [(1, 0)]  # an image must have a frame
    with reading() as reader:
        headers = source_headers(stack, reader)
        first = headers[stack.frames[0].file]
        out = new_instance(result, first, SegmentationStorage, "SEG", ExplicitVRLittleEndian)
        is_lossy = any(header.get("LossyImageCompression") == "01" for header in headers.values())
        out.update(
            item(
                # Positions need a frame of reference, so a series without one is given a new one.
                FrameOfReferenceUID=uid_in(first, "FrameOfReferenceUID") or generate_uid(),
                PositionReferenceIndicator="",
                ImageType=["DERIVED", "PRIMARY"],
                ContentLabel=subject(result).upper()[:16],
                ContentDescription="",
                ContentCreatorName="",
                SegmentationType="BINARY",
                SegmentsOverlap="YES" if len(sheets) > 1 else "NO",
                SegmentSequence=[_segment(result, *part, number) for number, part in parts.items()],
                LossyImageCompression="01" if is_lossy else "00",
            )
        )
        out.update(_geometry(labels, planes))
        if all(uid_in(one, name) for one in headers.values() for name in ("SeriesInstanceUID", "SOPInstanceUID")):
            _refer_to_source(out, labels, planes, stack, headers)
        out.update(_pixels([(voxels[parts[number][0]][level], parts[number][1].value) for number, level in planes]))
        out.save_as(path)


def _segment(result: Result, sheet: Sheet, organ: Structure, number: int) -> highdicom.seg.SegmentDescription:
    segment = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=segment_name(sheet.brief, organ)[:LONGEST_TEXT],
        segmented_property_category=coded(organ.category),
        segmented_property_type=coded(organ.code),
        algorithm_type=algorithm_type(sheet, organ),
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            "LiverACM",
            coded(("123110", "Artificial Intelligence"), "DCM"),
            f"{__version__}, model {', '.join(digests(result))}",
        ),
        display_color=highdicom.color.CIELabColor.from_rgb(*organ.colour),
    )
    segment.update(item(SegmentedPropertyTypeCodeSequence=[organ_code(organ)]))  # highdicom 0.29 leaves out a side
    segment.SegmentDescription = f"{organ.title} {volume_text(sheet.brief, organ)}"
    return segment


def _geometry(labels: sitk.Image, planes: Planes) -> pydicom.Dataset:
    between_columns, between_rows, step = _decimals(labels.GetSpacing())
    measures = item(PixelSpacing=[between_rows, between_columns], SliceThickness=step, SpacingBetweenSlices=step)
    orientation = item(ImageOrientationPatient=_decimals(np.reshape(labels.GetDirection(), (3, 3)).T[:2].ravel()))
    organization = generate_uid()
    dimensions = {
        "ReferencedSegmentNumber": "SegmentIdentificationSequence",
        "ImagePositionPatient": "PlanePositionSequence",
    }
    # The values of a dimension count from 1, over those that are used.
    indices = np.transpose([np.unique(values, return_inverse=True)[1] + 1 for values in np.transpose(planes)])
    return item(
        DimensionOrganizationSequence=[item(DimensionOrganizationUID=organization)],
        DimensionIndexSequence=[
            item(
                DimensionOrganizationUID=organization,
                DimensionIndexPointer=Tag(name),
                FunctionalGroupPointer=Tag(group),
            )
            for name, group in dimensions.items()
        ],
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[measures], PlaneOrientationSequence=[orientation])],
        PerFrameFunctionalGroupsSequence=[
            item(
                FrameContentSequence=[item(DimensionIndexValues=index)],
                SegmentIdentificationSequence=[item(ReferencedSegmentNumber=number)],
                PlanePositionSequence=[
                    item(ImagePositionPatient=_decimals(labels.TransformIndexToPhysicalPoint((0, 0, level))))
                ],
            )
            for (number, level), index in zip(planes, indices.tolist(), strict=True)
        ],
    )


def _refer_to_source(
    out: pydicom.Dataset, labels: sitk.Image, planes: Planes, stack: Stack, headers: dict[File, pydicom.Dataset]
) -> None:
    """Each frame refers to the nearest slice, and says whether it lies on that slice's own pixels."""
    levels = np.array([labels.TransformPhysicalPointToContinuousIndex(frame.position)[2] for frame in stack.frames])
    same_pixels = labels.GetSize()[1::-1] == stack.series.shape
    instances = {}
    for groups, (_, level) in zip(out.PerFrameFunctionalGroupsSequence, planes, strict=True):
        apart = np.abs(levels - level)
        frame = stack.frames[apart.argmin()]
        instances[frame.uid] = reference(headers[frame.file])
        image = reference(headers[frame.file], frame)
        image.SpatialLocationsPreserved = "YES" if same_pixels and apart.min() < ON_GRID else "NO"
        image.PurposeOfReferenceCodeSequence = [coded(("121322", "Source image for image processing operation"), "DCM")]
        groups.DerivationImageSequence = [
            item(SourceImageSequence=[image], DerivationCodeSequence=[coded(("113076", "Segmentation"), "DCM")])
        ]
    out.ReferencedSeriesSequence = [
        item(SeriesInstanceUID=stack.series.uid, ReferencedInstanceSequence=list(instances.values()))
    ]


def _pixels(slices_and_labels: list[tuple[np.ndarray, int]]) -> pydicom.Dataset:
    """Frames follow each other with no padding, so eight at a time are packed: they always fill whole bytes."""
    eights = (slices_and_labels[start : start + 8] for start in range(0, len(slices_and_labels), 8))
    packed = (np.packbits([own == label for own, label in eight], bitorder="little") for eight in eights)
    image = item(
        NumberOfFrames=len(slices_and_labels),
        Rows=slices_and_labels[0][0].shape[0],
        Columns=slices_and_labels[0][0].shape[1],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        PixelRepresentation=0,
    )
    image.add_new("PixelData", "OB", b"".join(part.tobytes() for part in packed))
    return image


def _decimals(values: Iterable[float]) -> list[str]:
    return [format_number_as_ds(round(float(value), 10)) for value in values]
