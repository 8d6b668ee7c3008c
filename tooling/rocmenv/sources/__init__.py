"""Reads a project's sources and build files as text, with no ROCm."""
