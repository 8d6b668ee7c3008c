"""Learns what a build command compiles, by running it in a sandbox with compilers that only take notes."""
