"""Print a page as a user would."""

import os
import subprocess


def printed(page):
    """The bytes of the PDF that Chromium makes of it."""
    flags = "headless disable-gpu disable-quic no-first-run disable-sync no-pdf-header-footer"
    flags += " disable-background-networking disable-component-update"
    as_root, pdf = hasattr(os, "geteuid") and os.geteuid() == 0, page.with_suffix(".pdf")
    command = ["chromium", *(f"--{flag}" for flag in flags.split() + ["no-sandbox"] * as_root)]
    command += [f"--user-data-dir={page.parent / 'profile'}", f"--print-to-pdf={pdf}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return pdf.read_bytes()
