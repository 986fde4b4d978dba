"""Write any volume as a DICOM series, so that what needs one can be tried on any CT."""

import numpy as np
import pydicom
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid


def write_series(volume, folder):
    from LiverACMSlicer.volumes import placed_voxels

    ct = placed_voxels(volume)
    to_lps = np.diag([-1, -1, 1]) @ ct.to_world[:3]
    spacing = np.linalg.norm(to_lps[:, :3], axis=0)
    shared = {name: generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")} | {
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImageOrientationPatient": (to_lps[:, :2] / spacing[:2]).T.ravel().round(8).tolist(),
        "PixelSpacing": spacing[1::-1].round(8).tolist(),
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
    }
    for index, plane in enumerate(ct.voxels):
        dataset = pydicom.Dataset()
        dataset.update(shared)
        dataset.file_meta = pydicom.dataset.FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dataset.set_pixel_data(np.nan_to_num(plane, nan=-1024).clip(-32768, 32767).astype(np.int16), "MONOCHROME2", 16)
        dataset.InstanceNumber = index + 1
        dataset.ImagePositionPatient = (to_lps @ [0, 0, index, 1]).round(6).tolist()
        dataset.save_as(folder / f"{index:04}.dcm", enforce_file_format=True)
