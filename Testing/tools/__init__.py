"""Tools for developers, each run as `python -m Testing.tools.NAME`."""
