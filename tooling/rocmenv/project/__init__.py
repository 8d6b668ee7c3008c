"""The user's project: its root, its config, and what its build has recorded."""
