"""The benchmark's figures for every way in and out but the plain command."""

import copy
import itertools
import os
import sys
import tempfile
from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from pydicom.uid import generate_uid

from LiverACMLib import Worklist
from LiverACMLib.cohort.listing import own_columns, store_entries, stored_entries
from LiverACMLib.cohort.records import record_path
from LiverACMLib.scan.source import read_source
from Testing.conftest import SHARED_SCANS
from Testing.dicoms import real_series, set_pixels
from Testing.tools.timing import LIVERACM, run_command, seconds_for, time_stages

_READ_AND_WRITE = """
import sys, SimpleITK as sitk
sitk.WriteImage(sitk.Image(sitk.ReadImage(sys.argv[1]).GetSize(), sitk.sitkUInt8), sys.argv[2])
"""


def write_series(image, folder):
    """The scan as uncompressed DICOM, under the header of a real one."""
    image, template = sitk.DICOMOrient(image, "LPS"), real_series(SHARED_SCANS)[0]
    folder.mkdir()
    for index, hu in enumerate(sitk.GetArrayViewFromImage(image)):
        dataset = copy.deepcopy(template)
        set_pixels(dataset, np.maximum(hu, -1024) + 1024)
        dataset.RescaleSlope, dataset.RescaleIntercept, dataset.InstanceNumber = 1, -1024, index + 1
        dataset.PixelSpacing = [f"{length:.6f}" for length in image.GetSpacing()[1::-1]]
        dataset.ImagePositionPatient = [f"{mm:.4f}" for mm in image.TransformIndexToPhysicalPoint((0, 0, index))]
        dataset.ImageOrientationPatient, dataset.SOPInstanceUID = [1, 0, 0, 0, 1, 0], generate_uid()
        dataset.save_as(folder / f"{index}.dcm")


def other_doors(scan, image, folder, plain):
    """`plain` has this round's figures for the liver in memory and by command, whose labels are in `folder`."""

    def segment(source, output, *options):
        return run_command([*LIVERACM, "segment", source, "-o", folder / output, "--overwrite", *options])

    def touch_every_voxel():
        sitk.GetArrayViewFromImage(image).max()
        sitk.Image(image.GetSize(), sitk.sitkUInt8)

    if not (series := folder / "series").exists():
        write_series(image, series)
    command_s, dicom_s = plain["command s"], segment(series, "dicom.nii.gz")[0]
    reading_s = seconds_for(lambda: sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series))))
    all_s, all_mb, _ = segment(scan, "all.nii.gz", "--organs", "all")
    all_in_memory_s, shares = time_stages(image, organs="all")
    layers_s, layers_mb, _ = segment(scan, "layers.nii.gz", "--layers", "all")
    plan = [*LIVERACM, "plan", scan, "--remove", "right", "--overwrite"]
    plan_s = run_command(plan)[0]
    # A reference that is a little off, as a real one is.
    found = sitk.ReadImage(folder / "labels.nii.gz")
    sitk.WriteImage(sitk.CyclicShift(found, [3, 2, 0]), folder / "reference.nii.gz")
    return {
        "floor in memory s": seconds_for(touch_every_voxel),
        "floor of the command s": run_command([sys.executable, "-c", _READ_AND_WRITE, scan, folder / "floor.nii.gz"])[
            0
        ],
        "from DICOM s": dicom_s,
        "  against command + SimpleITK's read": dicom_s / (command_s + reading_s),
        "evaluate s": run_command([*LIVERACM, "evaluate", folder / "labels.nii.gz", folder / "reference.nii.gz"])[0],
        "export s": run_command(
            [*LIVERACM, "export", scan, folder / "labels.nii.gz", "-o", folder / "e.nrrd", "--overwrite"]
        )[0],
        "--report adds s": segment(scan, "o.nii.gz", "--report", folder / "o.html")[0] - command_s,
        "DICOM SEG adds s": segment(series, "o.dcm")[0] - dicom_s,
        "STL adds s": segment(scan, "o.stl")[0] - command_s,
        "all organs in memory s": all_in_memory_s,
        **{f"  all organs: {stage} %": shares[stage] for stage in ("overview", "organ surfaces", "labels")},
        "all organs command s": all_s,
        "all organs command MB": all_mb,
        "all layers in memory s": time_stages(image, layers="all")[0],
        "all layers command s": layers_s,
        "all layers command MB": layers_mb,
        "plan command s": plan_s,
        "  its report adds s": run_command([*plan, "--report", folder / "plan.html"])[0] - plan_s,
    }


def slicer_door(scan):
    to_node, to_view = run_command([sys.executable, "-m", "Testing.tools.click_timing", scan])[2].split()
    correcting = run_command([sys.executable, "-m", "Testing.tools.click_timing", scan, "--correct"])[2].split()
    names = "a correction in memory s", "  in Slicer, to the figures s", "  and to the 3-D view s"
    segmenting = {"Slicer, click to node s": float(to_node), "Slicer, click to 3-D view s": float(to_view)}
    return segmenting | dict(zip(names, map(float, correcting), strict=True))


def worklist_doors(out, count=2000):
    """Opening a batch's second case, and listing the batch once links to its cases have made it a long one."""
    work = Worklist(out)
    first, *_, last = work.cases() * 2
    work.open(first.case)
    figures = {"opening the next case s": seconds_for(lambda: work.open(last.case))}
    figures["  reading its scan s"] = seconds_for(lambda: read_source(work.scans_folder() / last.input))
    entries = []
    for number, entry in zip(range(count), itertools.cycle(stored_entries(out))):
        row = replace(entry.row, case=number + 1, labels=f"link-{number}.nii.gz")
        (out / row.labels).symlink_to(out / entry.row.labels)
        record_path(out, row.labels).symlink_to(record_path(out, entry.row.labels))
        entries.append(replace(entry, row=row))
    store_entries(out, entries, own_columns(out))
    code = f"import LiverACMLib, sys; assert len(LiverACMLib.Worklist(sys.argv[1]).cases()) == {count}"
    return figures | {f"listing {count} cases, new Python s": run_command([sys.executable, "-c", code, out])[0]}


def start_up(scan):
    with tempfile.TemporaryDirectory() as folder:
        uncompiled = os.environ | {"NUMBA_CACHE_DIR": folder}
        command = [*LIVERACM, "segment", scan, "-o", f"{folder}/o.nii.gz", "--overwrite"]
        return {
            "--help s": run_command([*LIVERACM, "--help"])[0],
            "a wrong argument s": run_command([*LIVERACM, "segment", "--wrong"], status=2)[0],
            "first run s": run_command(command, environment=uncompiled)[0],
            "then the first of all organs s": run_command([*command, "--organs", "all"], environment=uncompiled)[0],
        }
