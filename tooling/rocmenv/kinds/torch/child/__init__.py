"""What runs in the user's Python for a PyTorch extension. It imports nothing of rocmenv's."""
