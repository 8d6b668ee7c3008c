"""Starts built programs on a GPU."""
