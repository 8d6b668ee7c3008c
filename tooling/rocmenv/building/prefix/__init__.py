"""The includes that sources start with, so that an edit to them which changes no code compiles nothing."""
