# Only what real nixpkgs has. A comment names the nixpkgs file that each attribute was checked against.
{
  system ? "x86_64-linux",
  overlays ? [ ],
  config ? { },
}:
let
  extras = import ./extras.nix final;
  base = pkgs: import ./libraries.nix pkgs // {
    lib = import ./lib.nix;
    # pkgs/top-level/stage.nix
    extend =
      overlay:
      import ./default.nix {
        inherit system config;
        overlays = overlays ++ [ overlay ];
      };
    inherit (import ./stdenv.nix { inherit pkgs system; })
      stdenv
      stdenvNoCC
      mkShell
      runCommand
      runCommandCC
      writeText
      runtimeShell
      bashInteractive
      bubblewrap
      cmake
      ninja
      ;
    python3Packages = import ./python.nix pkgs;
    rocmPackages = import ./rocm.nix pkgs // extras.rocmPackages;
    inherit (extras) numactl nlohmann_json;
  };
  final = builtins.foldl' (prev: overlay: prev // overlay final prev) (base final) overlays;
in
final
