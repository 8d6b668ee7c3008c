"""A project's rocm-shell: evaluating it and entering it."""
