"""A module per command: parse, call, render."""
