"""The Slicer side of LiverACM: a thin shell around LiverACMLib."""
