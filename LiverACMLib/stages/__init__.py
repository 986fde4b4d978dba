"""The stages that find structures in a scan."""
