# The overlay as a store path, for derivations, which cannot see the user's cache.
{ pkgs, settings, manifest, rocmenv }:
let
  overridden = builtins.attrNames settings.overrides;
in
if overridden != [ ] then
  throw "rocmenv: a derivation cannot use [overrides], which are local folders: remove ${builtins.concatStringsSep ", " overridden} from [overrides] in rocmenv.toml"
else
  pkgs.runCommand "rocm-sdk" { } "${rocmenv}/bin/rocmenv internal merge ${manifest.file} $out"
