"""Scans: reading, checking, geometry and resampling."""
