"""A module for each kind of target."""
