"""Archs and components, and the GPUs in this machine."""
