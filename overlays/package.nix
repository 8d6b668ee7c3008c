# The rocmenv command. It is a launcher that propagates nothing and sets no variable, so our Python
# never reaches a shell's PATH or PYTHONPATH, and the user's never reaches ours.
{
  pkgs,
  # The flake reference that `rocmenv init` writes by default.
  origin ? null,
}:
let
  inherit (pkgs) python3Packages;
  inherit (python3Packages) python;
  inherit (builtins.fromTOML (builtins.readFile ../pyproject.toml)) project;

  # Only these, so that an edit to a test or a doc rebuilds nothing.
  src = pkgs.runCommand "rocmenv-source" { } ''
    mkdir -p $out/tooling
    cp ${../pyproject.toml} $out/pyproject.toml
    touch $out/README.md
    cp -r ${../tooling/rocmenv} $out/tooling/rocmenv
  '';

  library = python3Packages.buildPythonPackage {
    pname = project.name;
    inherit (project) version;
    inherit src;
    pyproject = true;
    build-system = [ python3Packages.setuptools ];
    dependencies = map (
      requirement: python3Packages.${builtins.head (builtins.match "([a-z0-9-]+).*" requirement)}
    ) project.dependencies;
    pythonImportsCheck = [ "rocmenv.cli.main" ];
  };

  paths = map (module: "${module}/${python.sitePackages}") (
    python3Packages.requiredPythonModules [ library ]
  );
in
pkgs.runCommand "rocmenv-${project.version}"
  {
    inherit (project) version;
    launcher = ''
      #!${python.interpreter} -IS
      import sys
      sys.path += ${builtins.toJSON paths}
      import rocmenv
      rocmenv.origin = ${if origin == null then "None" else builtins.toJSON origin}
      rocmenv.cxx_runtime = "${pkgs.lib.getLib pkgs.stdenv.cc.cc}/lib/libstdc++.so.6"
      from rocmenv.cli.main import main
      main()
    '';
    meta = {
      inherit (project) description;
      mainProgram = "rocmenv";
    };
  }
  ''
    mkdir -p $out/bin $out/share/{cmake,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
    printf %s "$launcher" >$out/bin/rocmenv
    chmod +x $out/bin/rocmenv
    cp -r ${../tooling/rocmenv/data/cmake} $out/share/cmake/rocmenv
    _ROCMENV_COMPLETE=bash_source $out/bin/rocmenv >$out/share/bash-completion/completions/rocmenv
    _ROCMENV_COMPLETE=zsh_source $out/bin/rocmenv >$out/share/zsh/site-functions/_rocmenv
    _ROCMENV_COMPLETE=fish_source $out/bin/rocmenv >$out/share/fish/vendor_completions.d/rocmenv.fish
  ''
