# The nixpkgs overlay: pkgs.rocmenv, and pkgs.mkRocmShell with `pkgs` filled in.
final: _prev: {
  rocmenv = import ./package.nix { pkgs = final; };
  mkRocmShell = args: import ./mk-rocm-shell.nix ({ pkgs = final; } // args);
}
