"""What runs in the user's Python for Triton. It imports nothing of rocmenv's."""
