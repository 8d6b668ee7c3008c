"""Keeps results, and knows when they are out of date."""
