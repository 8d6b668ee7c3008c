# The manifest: everything that an overlay is made from. Its store hash is the overlay's key, and one
# GC root on it keeps every component. It names neither the archs nor rocmenv's own source.
{ pkgs, rocmPackages, settings }:
let
  inherit (pkgs) lib;
  catalogue = import ./catalogue.nix;

  withNeeds = builtins.concatMap (name: [ name ] ++ withNeeds (catalogue.components.${name}.needs or [ ]));
  wanted = withNeeds (settings.components ++ builtins.attrNames settings.overrides);
  # Sorted, so that reordering the config makes no new overlay.
  names = lib.unique (catalogue.base ++ builtins.sort builtins.lessThan wanted);

  spelling = import ./names.nix {
    inherit lib;
    fail = null;
  };
  suggestion = name: spelling.suggestion name (builtins.filter (other: rocmPackages ? ${other}) spelling.known);

  # By name only: some attributes of rocmPackages throw when they are evaluated.
  package =
    name:
    if rocmPackages.${name}.type or null == "derivation" then
      rocmPackages.${name}
    else
      throw ''rocmenv: the component "${name}" is not a package in this nixpkgs' rocmPackages.${suggestion name}'';
  outputs = name: map (get: get (package name)) [ (p: p) lib.getLib lib.getDev ];
  fromNix = builtins.filter (name: !settings.overrides ? ${name}) names;

  entry =
    name:
    if settings.overrides ? ${name} then
      {
        inherit name;
        override = settings.overrides.${name};
      }
    else
      {
        inherit name;
        version = (package name).version or "unknown";
        paths = lib.unique (map (output: "${output}") (outputs name));
      };

  others = import ./packages.nix {
    inherit pkgs;
    names = builtins.sort builtins.lessThan settings.packages;
  };

  # Raise it with FORMAT in tooling/rocmenv/nix/overlay/manifest.py.
  format = 4;

  # The overlay's clang config file needs clang 20, which came with ROCm 7.0.
  oldest = "7.0";
  version = (package "clr").version or oldest;
  tooOld = throw ''rocmenv: this nixpkgs has ROCm ${version}, and the shell needs ${oldest} or later. Give mkRocmShell the nixpkgs that rocmenv pins: pkgs = rocmenv.inputs.nixpkgs.legacyPackages.x86_64-linux, with no `follows` on that input'';
in
assert builtins.compareVersions version oldest >= 0 || tooOld;
{
  inherit format;
  inherit (others) tools;
  packages = map package fromNix ++ others.libraries;
  derivations = builtins.listToAttrs (
    map (name: {
      inherit name;
      value = builtins.unsafeDiscardStringContext (package name).drvPath;
    }) fromNix
  );
  file = pkgs.writeText "rocmenv-manifest.json" (
    builtins.toJSON {
      inherit format;
      components = map entry names;
      other_prefixes = others.prefixes;
      shell = pkgs.runtimeShell;
      host_libraries = "${lib.getLib pkgs.stdenv.cc.cc}/lib";
      cuda_compat = if settings.cuda_compat then "${../tooling/rocmenv/data/cuda_compat}" else null;
    }
  );
}
