"""`doctor`: checks everything from Nix down to the GPU."""
