# lib.mkRocmShell. Attributes that it does not name pass to mkShell. The result also has `sdk` and `checks`.
{
  pkgs,
  config ? null,
  archs ? null,
  components ? null,
  rocmPackages ? pkgs.rocmPackages,
  clangd ? import ./clangd.nix { inherit pkgs; },
  ...
}@args:
let
  inherit (pkgs) lib;
  extra = removeAttrs args [ "pkgs" "config" "archs" "components" "rocmPackages" "clangd" ];

  settings = import ./config.nix { inherit lib config archs components; };
  manifest = import ./manifest.nix { inherit pkgs rocmPackages settings; };
  rocmenv = import ./package.nix { inherit pkgs; };
  sdk = import ./sdk.nix { inherit pkgs settings manifest rocmenv; };

  attrs = extra // {
    name = extra.name or "rocm-shell";
    packages = [ rocmenv pkgs.bubblewrap pkgs.cmake pkgs.ninja ] ++ manifest.tools ++ extra.packages or [ ];
    buildInputs = manifest.packages ++ extra.buildInputs or [ ];
    # With these, g++ refuses printf(text) and turns on -O2, as it does nowhere else.
    hardeningDisable = extra.hardeningDisable or [ "format" "fortify" ];
  };

  # Exported as ROCMENV_SHELL. `id` changes with anything else in the shell, such as an added package.
  description = {
    inherit (settings) archs components cuda_compat overrides packages;
    manifest = "${manifest.file}";
    id = builtins.hashString "sha256" (pkgs.mkShell attrs).drvPath;
    # What wheels from PyPI load, and Nix's Python does not find.
    wheel_libraries = map (package: "${lib.getLib package}/lib") [ pkgs.stdenv.cc.cc pkgs.zlib ];
    from_config = config != null && archs == null && components == null;
  };
  descriptionFile = pkgs.writeText "rocmenv-shell.json" (builtins.toJSON description);
  # hipcc and CMake ask rocm_agent_enumerator for their default archs, and it reads them from here.
  archsFile = pkgs.writeText "rocmenv-archs" (builtins.concatStringsSep "" (map (arch: "${arch}\n") settings.archs));

  hook = "source ${./hook.sh} ${
    lib.escapeShellArgs [
      rocmenv
      descriptionFile
      archsFile
      manifest.file
      manifest.format
      (if settings.overrides == { } then "plain" else "overrides")
    ]
  }";
in
pkgs.mkShell (
  attrs
  // {
    packages = attrs.packages ++ (if clangd == null then [ ] else [ clangd ]);
    shellHook = "${hook}\n${extra.shellHook or ""}";
    passthru = extra.passthru or { } // {
      inherit sdk;
      command = rocmenv;
      checks = import ./checks.nix { inherit pkgs config settings attrs hook sdk; };
      # What the CLI evaluates.
      rocmenv = {
        inherit description;
        inherit (manifest) derivations;
      };
    };
  }
)
