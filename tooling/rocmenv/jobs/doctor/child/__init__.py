"""What doctor runs in a process of its own. It imports nothing of rocmenv's."""
