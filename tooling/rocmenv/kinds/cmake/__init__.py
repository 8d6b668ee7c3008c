"""`cmake` targets: the configure step, the Ninja build, and the state of their folder."""
