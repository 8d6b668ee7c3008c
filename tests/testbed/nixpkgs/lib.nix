# lib/default.nix
let
  chars = text: builtins.genList (i: builtins.substring i 1 text) (builtins.stringLength text);
  last = list: builtins.elemAt list (builtins.length list - 1);
  min = a: b: if a < b then a else b;
  getOutput = name: drv: if drv.outputSpecified or false then drv else drv.${name} or drv.out or drv;
in
rec {
  # lib/strings.nix
  toLower = builtins.replaceStrings (chars "ABCDEFGHIJKLMNOPQRSTUVWXYZ") (chars "abcdefghijklmnopqrstuvwxyz");
  escapeShellArg = arg: "'${builtins.replaceStrings [ "'" ] [ "'\\''" ] (toString arg)}'";
  escapeShellArgs = args: builtins.concatStringsSep " " (map escapeShellArg args);
  strings.levenshtein =
    a: b:
    let
      next =
        above: char:
        builtins.foldl' (
          row: j:
          let
            swap = builtins.elemAt above j + (if builtins.substring j 1 b == char then 0 else 1);
          in
          row ++ [ (min swap (1 + min (last row) (builtins.elemAt above (j + 1)))) ]
        ) [ (builtins.head above + 1) ] (builtins.genList (j: j) (builtins.stringLength b));
    in
    last (builtins.foldl' next (builtins.genList (j: j) (builtins.stringLength b + 1)) (chars a));

  # lib/lists.nix
  unique = builtins.foldl' (seen: x: if builtins.elem x seen then seen else seen ++ [ x ]) [ ];

  # lib/attrsets.nix
  genAttrs = names: f: builtins.listToAttrs (map (name: { inherit name; value = f name; }) names);
  getDev = getOutput "dev";
  getLib = getOutput "lib";
}
