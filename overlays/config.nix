# The keys of rocmenv.toml that define the shell. The others are left to the CLI, so that a mistake in a
# [[target]] locks nobody out of the shell, and editing one never makes it stale.
{
  lib,
  config ? null,
  archs ? null,
  components ? null,
}:
let
  inherit (builtins) all attrNames attrValues filter head isString length;
  keys = [ "archs" "components" "cuda_compat" "diff" "exclude" "overrides" "packages" "runners" "target" "tuning" "watch" ];

  bom = builtins.fromJSON ''"\uFEFF"'';
  content = builtins.readFile config;
  text =
    if config == null then
      ""
    else if !builtins.pathExists config then
      throw "rocmenv: ${baseNameOf config} is not in the flake. A git flake sees tracked files only: run `git add ${baseNameOf config}`"
    else if builtins.substring 0 3 content == bom then
      builtins.substring 3 (builtins.stringLength content) content
    else
      content;
  file = builtins.fromTOML text;

  # Names the first line that has the word.
  fail =
    word: problem:
    let
      lines = filter isString (builtins.split "\n" (lib.toLower text));
      has = line: builtins.match "[ \t]*#.*" line == null && builtins.replaceStrings [ (lib.toLower word) ] [ "" ] line != line;
      found = filter (i: has (builtins.elemAt lines i)) (builtins.genList (i: i) (length lines));
      place = if found == [ ] then "mkRocmShell" else "${baseNameOf config}:${toString (head found + 1)}";
    in
    throw ''rocmenv: ${place}: "${word}" ${problem}'';
  names = import ./names.nix { inherit lib fail; };

  texts =
    key: given:
    let
      value = if given != null then given else file.${key} or [ ];
    in
    if isString value then
      [ value ]
    else if builtins.isList value && all isString value then
      value
    else
      fail key "must be a list of names";

  package =
    name:
    if builtins.match "[A-Za-z_][A-Za-z0-9_+'-]*(\\.[A-Za-z_][A-Za-z0-9_+'-]*)*" name == null then
      fail name "is not the name of a package"
    else
      name;

  override =
    key:
    let
      named = names.components [ key ];
      path = file.overrides.${key};
    in
    if builtins.elem key keys then
      fail key "is under [overrides]: move it above the first table"
    else if length named != 1 || !isString path || path == "" then
      fail key "must be one component, with a path"
    else
      {
        name = head named;
        value = path;
      };
  overrides = builtins.listToAttrs (map override (attrNames (file.overrides or { })));

  unknown = filter (key: !builtins.elem key keys) (attrNames file);
  settings = {
    archs = names.archs (texts "archs" archs);
    components = names.components (texts "components" components);
    packages = lib.unique (map package (texts "packages" null));
    cuda_compat = file.cuda_compat or false;
    inherit overrides;
  };
in
if unknown != [ ] then
  fail (head unknown) "is an unknown key.${names.suggestion (head unknown) keys}"
else if settings.archs == [ ] then
  fail "archs" ''must name a GPU, as in archs = ["gfx1100"]''
else if !builtins.isBool settings.cuda_compat then
  fail "cuda_compat" "must be true or false"
else if !builtins.isAttrs (file.overrides or { }) || length (attrValues overrides) != length (attrValues (file.overrides or { })) then
  fail "overrides" "must be a table that names each component once"
else
  builtins.deepSeq settings settings
