"""DICOM in: `files` lists them, `frames` reads headers, `stacks` groups scans, and `volume` builds one.

`survey` finds the scans of a batch, and `choice` the one scan of a path.
"""
