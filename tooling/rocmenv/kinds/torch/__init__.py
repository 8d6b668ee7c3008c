"""The parts of the `torch_extension` target."""
