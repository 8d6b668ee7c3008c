"""Small built-in programs that prove a ROCm works."""
