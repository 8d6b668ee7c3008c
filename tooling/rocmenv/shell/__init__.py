"""The rocm-shell of a project: evaluating it, entering it, and rebuilding its overlay."""
