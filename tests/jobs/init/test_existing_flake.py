"""`init` beside a flake that the project has already."""

import json
import pty

import pytest

from tests.support.project import ROCMENV

NIXPKGS = '  inputs.nixpkgs.url = "flake:nixpkgs";\n'
OWN = 'pkgs.mkShell { name = "own"; shellHook = "echo a; echo b;"; }'
# As those libraries are called. Each is a few lines here, so that nothing is fetched.
EACH_SYSTEM = 'f: builtins.mapAttrs (_: value: { x86_64-linux = value; }) (f "x86_64-linux")'
FLAKES = {
    "forAllSystems": f"""{{
  description = "outputs = none: really";
{NIXPKGS}
  outputs = {{ nixpkgs, ... }}:
    let
      forAllSystems = f:
        nixpkgs.lib.genAttrs [ "x86_64-linux" ] (system: f nixpkgs.legacyPackages.${{system}});
    in {{
      devShells = forAllSystems (pkgs: {{ default = {OWN}; rocm-shell = {OWN}; }});
    }};
  nixConfig.bash-prompt = "> ";
}}
""",
    "flake-utils": f"""{{
  inputs = {{
    nixpkgs.url = "flake:nixpkgs";
  }};
  outputs =
    {{ self, # this flake, {{and}} nixpkgs
      nixpkgs }}:
    (import ./nix/utils.nix).eachDefaultSystem (system:
      let pkgs = nixpkgs.legacyPackages.${{system}}; in {{ devShells.default = {OWN}; }});
}}""",
    "flake-parts": f"""{{
{NIXPKGS}  outputs = inputs@{{ nixpkgs, ... }}:
    with import ./nix/utils.nix;
    mkFlake {{ inherit inputs; }} {{ perSystem = {{ pkgs, ... }}: {{ devShells.default = {OWN}; }}; }};
}}
""",
    "one name, CRLF": f"""{{
{NIXPKGS}  outputs = inputs: {{
    devShells.x86_64-linux.default = let pkgs = inputs.nixpkgs.legacyPackages.x86_64-linux; in {OWN};
  }};
}}
""".replace("\n", "\r\n"),
}
UTILS = f"""rec {{
  eachDefaultSystem = {EACH_SYSTEM};
  mkFlake = {{ inputs }}: module:
    eachDefaultSystem (system: module.perSystem {{ pkgs = inputs.nixpkgs.legacyPackages.${{system}}; }});
}}"""


def start(project, text):
    project.write("nix/utils.nix", UTILS)
    path = project.write("flake.nix", text)
    project.commit()
    return path


@pytest.mark.parametrize("style", FLAKES)
def test_the_patch_adds_the_shell_and_keeps_the_rest(project, source, style):
    path = start(project, FLAKES[style])
    init = ["init", "--arch", "gfx1100", "--from", source, "--json"]
    offered = project.rocmenv(*init, "--yes").succeeded().json
    assert path.read_bytes() == FLAKES[style].encode()
    assert offered["replaces"] == ["devShells.x86_64-linux.rocm-shell"] * (style == "forAllSystems")
    assert offered["patch"].count("\n+") <= 5
    project.run("git", "apply", "--check", stdin=offered["patch"]).succeeded()

    assert project.rocmenv(*init, "--patch").succeeded().json["updated"] == ["flake.nix"]
    project.develop("hipcc --version && rocmenv doctor").succeeded()
    names = "o: map builtins.attrNames [ o.checks.x86_64-linux o.packages.x86_64-linux ]"
    assert project.run("nix", "eval", "--raw", ".#devShells.x86_64-linux.default.name").stdout == "own"
    added = project.run("nix", "eval", "--json", ".#.", "--apply", names).succeeded().stdout
    assert json.loads(added) == [["smoke-gfx1100"], ["rocm-sdk"]]
    assert project.rocmenv(*init, "--patch").succeeded().json["patch"] is None


def test_a_flake_that_does_not_evaluate_is_left_alone(project, source):
    path = start(project, '{ outputs = _: throw "broken"; }')
    run = project.rocmenv("init", "--arch", "gfx1100", "--from", source, "--patch", "--json").succeeded()
    assert (path.read_text(), run.json["patch"]) == ('{ outputs = _: throw "broken"; }', None)
    assert "broken" in run.finding("nix-failed")["message"]
    assert "withRocmShell" in run.json["lines_to_add"]["flake.nix"]


@pytest.mark.parametrize(("answer", "is_applied"), [(b"n\n", False), (b"y\n", True)])
def test_on_a_terminal_it_asks(project, source, answer, is_applied):
    path = start(project, FLAKES["forAllSystems"])
    keyboard, terminal = pty.openpty()
    with open(keyboard, "r+b", buffering=0) as user, open(terminal) as screen:
        user.write(answer)
        command = [*ROCMENV, "init", "--arch", "gfx1100", "--from", source]
        with project.start(*command, stdin=screen, stderr=screen) as child:
            output, _ = child.communicate(timeout=120)
    assert b"It replaces devShells.x86_64-linux.rocm-shell." in output
    assert ("withRocmShell" in path.read_text()) == is_applied


def test_another_package_set_gives_the_shell_its_rocm(project, source):
    project.configure()
    other = "let set = nixpkgs.legacyPackages.${system}.rocmPackages;"
    other += ' in set // { clr = set.clr // { version = "7.9"; }; }'
    project.add_flake(source, f"rocmPackages = {other};")
    assert project.rocmenv("doctor").stdout.startswith("ROCm 7.9 ")
