"""Faults of a source that compiles: the text suggests them, and the compiler confirms them."""
