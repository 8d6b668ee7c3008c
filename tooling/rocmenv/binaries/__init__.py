"""Reads the GPU code in built files, with no ROCm."""
