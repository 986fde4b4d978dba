"""Tests, and the tools that measure accuracy and speed."""
