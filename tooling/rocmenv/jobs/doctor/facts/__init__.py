"""What is read from the machine once, for several checks."""
