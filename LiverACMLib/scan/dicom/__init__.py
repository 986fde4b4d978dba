"""DICOM in: `files` lists them, `frames` reads headers, `stacks` groups scans, and `volume` builds one."""
