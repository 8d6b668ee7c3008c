"""Finds portability faults and needed components from source alone."""
