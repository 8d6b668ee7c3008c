"""`init`: adds rocmenv to an existing project."""
