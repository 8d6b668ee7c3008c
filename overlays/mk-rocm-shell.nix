# lib.mkRocmShell. Attributes that it does not name pass to mkShell. The result also has `sdk` and `checks`.
{
  pkgs,
  config ? null,
  archs ? null,
  components ? null,
  ...
}@args:
let
  inherit (pkgs) lib;
  extra = removeAttrs args [ "pkgs" "config" "archs" "components" ];

  settings = import ./config.nix { inherit lib config archs components; };
  manifest = import ./manifest.nix { inherit pkgs settings; };
  rocmenv = import ./package.nix { inherit pkgs; };
  make = import ./make.nix { inherit pkgs; };
  sdk = import ./sdk.nix { inherit pkgs settings manifest rocmenv; };

  attrs = extra // {
    name = extra.name or "rocm-shell";
    packages = [ rocmenv make pkgs.bubblewrap pkgs.cmake pkgs.ninja ] ++ extra.packages or [ ];
    buildInputs = manifest.packages ++ extra.buildInputs or [ ];
  };

  # Exported as ROCMENV_SHELL. `id` changes with anything else in the shell, such as an added package.
  description = {
    inherit (settings) archs components cuda_compat overrides packages;
    manifest = "${manifest.file}";
    id = builtins.hashString "sha256" (pkgs.mkShell attrs).drvPath;
    from_config = config != null && archs == null && components == null;
  };
  descriptionFile = pkgs.writeText "rocmenv-shell.json" (builtins.toJSON description);

  hook = "source ${./hook.sh} ${
    lib.escapeShellArgs [
      rocmenv
      descriptionFile
      manifest.file
      manifest.format
      (if settings.overrides == { } then "plain" else "overrides")
    ]
  }";
in
pkgs.mkShell (
  attrs
  // {
    shellHook = "${hook}\n${extra.shellHook or ""}";
    passthru = extra.passthru or { } // {
      inherit sdk;
      checks = import ./checks.nix { inherit pkgs config settings attrs hook sdk; };
      # What the CLI evaluates.
      rocmenv = {
        inherit description;
        inherit (manifest) derivations;
      };
    };
  }
)
