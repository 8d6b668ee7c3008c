"""The one catalogue of causes that tools print, shared by smoke, doctor and explain."""
