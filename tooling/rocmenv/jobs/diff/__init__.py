"""`rocmenv diff`."""
