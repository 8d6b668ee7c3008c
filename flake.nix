{
  description = "A ROCm development shell for HIP projects, proved for every target GPU";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      # nixpkgs builds ROCm for no other system.
      system = "x86_64-linux";
      pkgs = nixpkgs.legacyPackages.${system};
      rocmenv = import ./overlays/package.nix {
        inherit pkgs;
        origin = "path:${self}";
      };
      shell = self.lib.mkRocmShell {
        inherit pkgs;
        config = ./rocmenv.toml;
      };
    in
    {
      lib.mkRocmShell = import ./overlays/mk-rocm-shell.nix;
      lib.withRocmShell = import ./overlays/with-rocm-shell.nix { pinned = pkgs; };
      overlays.default = import ./overlays;

      devShells.${system} = {
        rocm-shell = shell;
        default = shell;
      };
      packages.${system} = {
        inherit rocmenv;
        default = rocmenv;
        rocm-sdk = shell.sdk;
      };
      checks.${system} = shell.checks;

      templates.default = {
        path = ./tooling/rocmenv/data/template;
        description = "A HIP project with a ROCm shell and a check for each GPU";
      };
    };
}
