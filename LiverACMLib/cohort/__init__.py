"""Whole cohorts: `batch` runs the `tasks` found in a folder, keeps `records` of them, and writes `tables`.

A `worklist` then takes a person through the cases.
"""
