"""Faults that the source text shows."""
