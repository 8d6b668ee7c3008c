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
        rocmenv smoke --arch ${pkgs.lib.escapeShellArg arch} --no-cache -j "$NIX_BUILD_CORES" --junit $out/junit.xml
      '';
in
builtins.listToAttrs (
  map (arch: {
    name = "smoke-${arch}";
    value = check arch;
  }) settings.archs
)
