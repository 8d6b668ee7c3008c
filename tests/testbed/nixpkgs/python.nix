# Python packages, one store path each, copied from the test bed's virtual environment.
pkgs:
let
  sitePackages = "lib/python3/site-packages";

  # pkgs/development/interpreters/python/passthrufun.nix. Its hook puts every input on PYTHONPATH.
  python =
    pkgs.runCommand "python3"
      {
        passthru = {
          inherit sitePackages;
          interpreter = "${python}/bin/python3";
        };
        hook = ''
          addPythonPath() {
            [[ ! -d $1/${sitePackages} ]] || export PYTHONPATH=''${PYTHONPATH:+$PYTHONPATH:}$1/${sitePackages}
          }
          envHooks+=(addPythonPath)
        '';
      }
      ''
        mkdir -p $out/bin $out/nix-support $out/${sitePackages}
        ln -s /usr/bin/python3 $out/bin/python3
        ln -s /usr/bin/python3 $out/bin/python
        echo "$hook" >$out/nix-support/setup-hook
      '';

  # pkgs/development/interpreters/python/python-packages-base.nix
  requiredPythonModules =
    modules:
    pkgs.lib.unique (
      [ python ] ++ modules ++ builtins.concatLists (builtins.catAttrs "requiredPythonModules" modules)
    );

  module =
    name: dependencies: attrs: install:
    pkgs.runCommand "python3-${name}"
      (
        attrs
        // {
          propagatedBuildInputs = dependencies ++ [ python ];
          passthru = attrs.passthru or { } // { requiredPythonModules = requiredPythonModules dependencies; };
        }
      )
      ''
        site=$out/${sitePackages}
        mkdir -p $site
        ${install}
        python3 -m compileall -qf --invalidation-mode unchecked-hash $site
        for name in ''${pythonImportsCheck:-}; do (cd / && PYTHONPATH=$site:$PYTHONPATH python3 -c "import $name"); done
      '';

  # pkgs/development/python-modules/<name>/default.nix
  copied =
    name: files:
    module name [ ] { } "cd /opt/python/lib/python3*/site-packages; cp -r ${files} $site; chmod -R u+w $site";
in
{
  inherit python requiredPythonModules;

  click = copied "click" "click";
  msgpack = copied "msgpack" "msgpack";
  pathspec = copied "pathspec" "pathspec";
  pydantic = copied "pydantic" "pydantic pydantic_core annotated_types typing_extensions.py typing_inspection";
  rich = copied "rich" "rich markdown_it mdurl pygments";
  setuptools = copied "setuptools" "setuptools setuptools-*.dist-info _distutils_hack";
  tomlkit = copied "tomlkit" "tomlkit";
  zstandard = copied "zstandard" "zstandard";

  # pkgs/development/interpreters/python/mk-python-derivation.nix
  buildPythonPackage =
    { pname, version, src, pyproject, build-system, dependencies, pythonImportsCheck ? [ ] }:
    assert pyproject;
    module "${pname}-${version}" dependencies
      {
        inherit src pythonImportsCheck;
        nativeBuildInputs = build-system;
      }
      ''
        cp -r --no-preserve=mode $src source
        cd source
        python3 -c 'from setuptools import build_meta; build_meta.build_wheel("dist")'
        python3 -m zipfile -e dist/*.whl $site
      '';
}
