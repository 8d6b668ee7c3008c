"""A preprocessor that runs the host pass and each arch's pass at once."""
