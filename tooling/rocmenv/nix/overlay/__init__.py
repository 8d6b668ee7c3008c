"""One ROCm root, merged from many store paths."""
