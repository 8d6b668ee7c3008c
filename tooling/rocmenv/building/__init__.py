"""Builds targets and probes for each arch, and judges the code. It never looks for the current project."""
