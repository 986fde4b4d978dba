"""Copies of a training case that pass for other patients, other phases and other scanners."""
