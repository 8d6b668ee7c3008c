{
  description = "A stand-in for nixpkgs that lays out Debian's ROCm as nixpkgs lays out its own";

  # flake.nix
  outputs = _: {
    lib = import ./lib.nix;
    legacyPackages.x86_64-linux = import ./default.nix { };
  };
}
