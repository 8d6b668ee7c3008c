"""`smoke`: chooses what to build, and reports on it."""
