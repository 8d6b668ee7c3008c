"""The overlay and the shell, and the calls to Nix that make them."""
