"""Ways to compile less. None may change a verdict or a byte of GPU code."""
