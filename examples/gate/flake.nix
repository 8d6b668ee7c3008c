{
  inputs.rocmenv.url = "path:../..";
  inputs.nixpkgs.follows = "rocmenv/nixpkgs";

  outputs =
    { nixpkgs, rocmenv, ... }:
    let
      system = "x86_64-linux";
      shell = rocmenv.lib.mkRocmShell {
        pkgs = nixpkgs.legacyPackages.${system};
        config = ./rocmenv.toml;
      };
    in
    {
      devShells.${system} = {
        rocm-shell = shell;
        default = shell;
      };
      packages.${system}.rocm-sdk = shell.sdk;
      checks.${system} = shell.checks;
    };
}
