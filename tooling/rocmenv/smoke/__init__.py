"""Builds probes, files or targets for each arch, and judges the result."""
