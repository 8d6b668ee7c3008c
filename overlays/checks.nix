# checks.smoke-<arch>: one derivation per arch, so that builders share the matrix and caches remember it.
{ pkgs, config, settings, attrs, hook, sdk }:
let
  source = builtins.path {
    name = "source";
    path = dirOf config;
  };

  # The shell's inputs and variables, without what only mkShell understands.
  env = removeAttrs attrs [ "name" "packages" "inputsFrom" "shellHook" "passthru" ];
  inputs = key: builtins.concatLists (builtins.catAttrs key ([ attrs ] ++ attrs.inputsFrom or [ ]));

  check =
    arch:
    pkgs.runCommandCC "smoke-${builtins.replaceStrings [ ":" ] [ "_" ] arch}"
      (
        env
        // {
          nativeBuildInputs = attrs.packages ++ inputs "nativeBuildInputs" ++ inputs "propagatedNativeBuildInputs";
          buildInputs = inputs "buildInputs" ++ inputs "propagatedBuildInputs";
        }
      )
      ''
        export HOME=$TMPDIR/home
        mkdir $HOME $out project
        cd project
        ${if config == null then "" else "cp -r ${source}/. . && chmod -R u+w ."}
        ${hook} ${sdk}
        # The sandbox has no /usr/bin/env. One file at a time, as a line that it cannot read ends patchShebangs.
        find . -type f -perm -0100 -print0 | while IFS= read -r -d "" script; do
          (patchShebangs --build "$script") >/dev/null 2>&1 || true
        done
        # A builder has a terminal, on which the table would be drawn again for each result.
        set -o pipefail
        rocmenv smoke --arch ${pkgs.lib.escapeShellArg arch} --no-cache -j "$NIX_BUILD_CORES" \
          --junit $out/junit.xml 2>&1 | cat
      '';
in
builtins.listToAttrs (
  map (arch: {
    name = "smoke-${arch}";
    value = check arch;
  }) settings.archs
)
