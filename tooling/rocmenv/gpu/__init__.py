"""Arch names, KFD topology, device visibility and code objects."""
