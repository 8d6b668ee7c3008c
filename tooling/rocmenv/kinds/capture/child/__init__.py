"""The program that takes the place of a compiler. It imports nothing of rocmenv's."""
