"""Where ROCm is and how to call it."""
