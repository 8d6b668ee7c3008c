"""Starts a kind's child/ in the user's Python. It imports nothing of rocmenv's."""
