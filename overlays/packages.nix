# The config's `packages`: other attributes of nixpkgs, by name.
{ pkgs, names }:
let
  find =
    name:
    let
      parts = builtins.filter builtins.isString (builtins.split "\\." name);
      found = builtins.foldl' (set: part: if builtins.isAttrs set then set.${part} or null else null) pkgs parts;
    in
    if found.type or null == "derivation" then
      found
    else
      throw ''rocmenv: the package "${name}" is not in this nixpkgs. `nix search nixpkgs WORD` finds its name'';
  packages = map find names;
  # As a buildInput, its wrapper reads only PKG_CONFIG_PATH_FOR_TARGET.
  byRole = builtins.partition (name: name == "pkg-config" || name == "pkgconf") names;
in
{
  tools = map find byRole.right;
  libraries = map find byRole.wrong;
  # ROCm's clang is not wrapped, so it sees a package only through the overlay's config file.
  prefixes = pkgs.lib.unique (
    builtins.concatMap (p: map (get: "${get p}") [ pkgs.lib.getDev pkgs.lib.getLib ]) packages
  );
}
