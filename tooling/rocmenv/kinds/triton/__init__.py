"""`triton` targets: finding kernels, compiling them in the user's Python, and judging them."""
