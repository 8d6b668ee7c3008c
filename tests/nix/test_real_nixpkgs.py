"""The flake evaluates on a copy of real nixpkgs, which ROCMENV_TEST_NIXPKGS names. Nothing is built."""

import json
import os
import subprocess
import tomllib

import pytest

from tests.support.project import CHECKOUT

NIXPKGS = os.environ.get("ROCMENV_TEST_NIXPKGS")
pytestmark = [pytest.mark.testbed, pytest.mark.skipif(not NIXPKGS, reason="set ROCMENV_TEST_NIXPKGS")]

CATALOGUE = tomllib.loads((CHECKOUT / "tooling/rocmenv/data/catalogue.toml").read_text())
# Names of the catalogue that only later revisions of nixpkgs have.
NEWER = {"hipsparselt", "rocshmem"}
# Haskell's package list is absent from some copies, and only documentation and lint steps need it.
START = f"""
  pkgs = import {json.dumps(NIXPKGS)} {{
    system = "x86_64-linux"; config = {{ }};
    overlays = [ (_: old: old.lib.genAttrs [ "pandoc" "shellcheck" "shellcheck-minimal" ] (_: old.hello)) ];
  }};
  nixpkgs = {{ inherit (pkgs) lib; legacyPackages.x86_64-linux = pkgs; }};
  at = path: /. + {json.dumps(str(CHECKOUT))} + "/${{path}}";
  self = rocmenv // {{ outPath = "/rocmenv"; }};
  rocmenv = (import (at "flake.nix")).outputs {{ inherit nixpkgs self; }};
  flake = folder: (import (at "${{folder}}/flake.nix")).outputs {{ inherit nixpkgs rocmenv; }};
  paths = outputs: builtins.concatMap
    (kind: map (each: each.drvPath) (builtins.attrValues outputs.${{kind}}.x86_64-linux or {{ }}))
    [ "devShells" "packages" "checks" ];
  shell = args: rocmenv.lib.mkRocmShell ({{ inherit pkgs; archs = [ "gfx1100" ]; }} // args);
"""


def evaluate(expression, **values):
    given = "".join(
        f"{name} = builtins.fromJSON {json.dumps(json.dumps(each))};" for name, each in values.items()
    )
    command = [
        "nix-instantiate",
        "--eval",
        "--strict",
        "--json",
        "-E",
        f"let {START} {given} in {expression}",
    ]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    return json.loads(run.stdout)


def are_derivations(paths):
    return bool(paths) and all(path.endswith(".drv") for path in paths)


def test_every_output_of_the_flake():
    assert are_derivations(evaluate("paths rocmenv"))
    overlaid = '(pkgs.extend rocmenv.overlays.default).mkRocmShell { archs = [ "gfx942" ]; }'
    assert are_derivations([evaluate(f"({overlaid}).drvPath")])
    assert len(evaluate('paths (rocmenv.lib.withRocmShell { archs = [ "gfx942" ]; } { })')) == 3


@pytest.mark.parametrize(
    "folder",
    [
        "tooling/rocmenv/data/template",
        *sorted(f"examples/{p.parent.name}" for p in CHECKOUT.glob("examples/*/flake.nix")),
    ],
)
def test_the_template_and_each_example(folder):
    assert are_derivations(evaluate("paths (flake folder)", folder=folder))


def test_a_shell_for_each_component():
    names = sorted({*CATALOGUE["components"], *CATALOGUE["other_components"]})
    present = evaluate("builtins.filter (name: pkgs.rocmPackages ? ${name}) names", names=names)
    assert set(names) - set(present) <= NEWER
    shells = "map (name: (shell { components = [ name ]; }).drvPath) names"
    assert len(set(evaluate(shells, names=present))) == len(present)
    with pytest.raises(AssertionError, match="is not a package"):
        evaluate(shells, names=["absent-everywhere"])


def test_a_shell_with_each_package_that_init_can_write(tmp_path):
    config = tmp_path / "rocmenv.toml"
    config.write_text(f'archs = ["gfx1100"]\npackages = {json.dumps(list(CATALOGUE["other_packages"]))}\n')
    shown = evaluate(
        "with shell { config = /. + config; }; [ drvPath (map pkgs.lib.getName nativeBuildInputs) ]",
        config=str(config),
    )
    assert are_derivations(shown[:1])
    assert "pkg-config-wrapper" in shown[1]
    assert evaluate("[ pkgs.openblas.blas64 pkgs.openblasCompat.blas64 ]") == [True, False]


def test_the_scope_of_one_arch_is_another_rocm():
    shells = 'map (set: (shell { rocmPackages = set; components = [ "rocblas" ]; }).drvPath)'
    assert len(set(evaluate(f"{shells} [ pkgs.rocmPackages pkgs.rocmPackages.gfx1100 ]"))) == 2


def test_the_stand_in_has_only_attributes_and_outputs_that_nixpkgs_has():
    compare = """let
      strays = path: ours: real: builtins.concatMap (name:
        let here = "${path}${name}"; in
        if !real ? ${name} then [ here ]
        else if pkgs.lib.isDerivation ours.${name} then
          map (output: "${here}.${output}") (builtins.filter
            (output: ours.${name} ? ${output} && !real.${name} ? ${output}) [ "out" "dev" "lib" "bin" ])
        else if builtins.isAttrs ours.${name} then strays "${here}." ours.${name} real.${name}
        else [ ]) (builtins.attrNames ours);
      ours = import /opt/testbed/nixpkgs { };
    in [ (strays "" ours pkgs) (strays "" { rocmPackages.absent = 1; hello = ours.numactl; } pkgs) ]"""
    assert evaluate(compare) == [[], ["hello.dev", "rocmPackages.absent"]]
