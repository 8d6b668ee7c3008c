# Arch and component names as people type them, by the rules of tooling/rocmenv/{base/spelling,project/config,gpu/archs}.py.
{ lib, fail }:
let
  inherit (builtins) attrNames concatMap concatStringsSep elem filter head isString length match sort tail;
  catalogue = import ./catalogue.nix;
  known = catalogue.base ++ attrNames catalogue.components ++ catalogue.other_components;

  splitOn = pattern: text: filter isString (builtins.split pattern text);
  split = texts: map lib.toLower (filter (word: word != "") (concatMap (splitOn "[;, \t\r\n]+") texts));

  nearest =
    typed: names:
    let
      word = lib.toLower (builtins.substring 0 64 typed);
      part = from: count: builtins.substring from count word;
      swap = i: part 0 i + part (i + 1) 1 + part i 1 + part (i + 2) 64;
      swaps = builtins.genList swap (builtins.stringLength word);
      rank = name: {
        inherit name;
        cost = if name != word && elem name swaps then 0.5 else lib.strings.levenshtein word name;
      };
      best = head (sort (a: b: a.cost < b.cost) (map rank (sort builtins.lessThan names)));
    in
    if names != [ ] && (best.cost <= 2 || best.cost <= builtins.stringLength word / 2) then best.name else null;

  didYouMean = close: if close == null then "" else " Did you mean \"${close}\"?";
  suggestion = typed: names: didYouMean (nearest typed names);

  ofCard =
    typed:
    let
      isIt = model: match "(gfx)?(amd|radeon|instinct|ai|pro|rx)*${model}(xtx|xt|gre|x|a)?" (concatStringsSep "" (splitOn "[_-]" typed)) != null;
    in
    filter (name: builtins.any isIt catalogue.models.${name}) (attrNames catalogue.models);

  arch =
    word:
    let
      parts = splitOn ":" word;
      name = head parts;
      features = sort builtins.lessThan (tail parts);
      allowed = if catalogue.archs ? ${name} then catalogue.archs.${name}.features or [ ] else [ "sramecc" "xnack" ];
      stated = filter (f: elem "${f}+" features || elem "${f}-" features) allowed;
      close = nearest (if match "[0-9]+[0-9a-f]" name == null then name else "gfx${name}") (attrNames catalogue.archs);
    in
    if word == "amdgcnspirv" then
      word
    else if match "gfx1250-strict|gfx([6-9]|1[0-9])([0-9][0-9a-f]|(-[0-9])?-generic)" name == null then
      fail word "is not an AMD GPU arch.${didYouMean (head (ofCard name ++ [ close ]))}"
    else if length stated != length features then
      fail word "is not a target id: ${name} takes ${if allowed == [ ] then "no features" else "${concatStringsSep " and " allowed}, once, followed by + or -"}"
    else
      concatStringsSep ":" ([ name ] ++ features);

  component =
    name:
    let
      close = nearest name known;
    in
    if catalogue.aliases ? ${name} then
      catalogue.aliases.${name}
    else if catalogue.refused_components ? ${name} then
      fail name "is not a component: ${catalogue.refused_components.${name}}"
    else if elem name known || (match "[a-z][a-z0-9_-]{0,63}" name != null && (close == null || lib.strings.levenshtein name close > 2)) then
      name
    else
      fail name "is not a component.${didYouMean close}";
in
{
  inherit suggestion known;
  archs = texts: lib.unique (map arch (split texts));
  components = texts: lib.unique (map component (split texts));
}
