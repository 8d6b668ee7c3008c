"""The kinds of target. Each can list what a target of its kind compiles."""
