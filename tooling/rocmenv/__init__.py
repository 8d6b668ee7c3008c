"""A ROCm development shell for HIP projects, proved for every target GPU."""

__version__ = "0.1.0"

origin: str | None = None
"""The flake reference that this rocmenv was built from. The Nix launcher sets it."""

cxx_runtime: str | None = None
"""A libstdc++, which Nix's Python cannot find by its name alone. The Nix launcher sets it."""
