"""`rocmenv inspect`."""
