# What set-up builds and roots, so that no test pays for unpacking ROCm. The extras are left out.
let
  pkgs = import ./default.nix { };
  tools = { inherit (pkgs) stdenv bubblewrap cmake ninja bashInteractive; inherit (pkgs.stdenv.cc.cc) lib; };
  wanted = builtins.attrValues (import ./rocm.nix pkgs // pkgs.python3Packages // tools);
in
pkgs.writeText "everything" (toString (builtins.filter (x: x.type or null == "derivation") wanted))
