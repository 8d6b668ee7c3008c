"""What runs between rocmenv and a confined program. It imports nothing of rocmenv's."""
