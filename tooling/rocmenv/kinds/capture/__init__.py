"""Learns what a build command compiles, by running it aside with compilers that only take notes."""
