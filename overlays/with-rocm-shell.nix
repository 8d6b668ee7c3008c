# lib.withRocmShell ARGS OUTPUTS: a flake's outputs, with the rocm-shell, its checks and rocm-sdk among them.
# ARGS are mkRocmShell's. `pkgs` is by default the nixpkgs that rocmenv pins, as the flake's may have an old ROCm.
{ pinned }:
args: outputs:
let
  system = "x86_64-linux";
  shell = import ./mk-rocm-shell.nix ({ pkgs = pinned; } // args);
  ours = {
    devShells.rocm-shell = shell // { inherit replaces; };
    packages.rocm-sdk = shell.sdk;
    inherit (shell) checks;
  };
  theirs = kind: outputs.${kind}.${system} or { };
  # For `rocmenv init`, which tells the user.
  replaces = builtins.concatMap (
    kind: map (name: "${kind}.${system}.${name}") (builtins.attrNames (builtins.intersectAttrs (theirs kind) ours.${kind}))
  ) (builtins.attrNames ours);
in
outputs // builtins.mapAttrs (kind: added: outputs.${kind} or { } // { ${system} = theirs kind // added; }) ours
