"""rocmenv as pip installs it."""

import site
import sys

from tests.support.project import Project


def installed(clone, venv, env, way="wheel"):
    """A new venv with the rocmenv of `clone`, from a wheel or by its git URL."""
    here = Project(venv.with_name("wheels"), env)
    here.run(sys.executable, "-m", "venv", "--without-pip", venv).succeeded()
    # The tests have no network: the dependencies are those already installed here.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    pip, offline = [venv / "bin/python", "-m", "pip"], ["--no-index", "--no-build-isolation"]
    if way == "wheel":
        here.run(*pip, "wheel", *offline, "--no-deps", clone).succeeded()
    what = list(here.root.glob("*.whl")) if way == "wheel" else [f"git+file://{clone}"]
    here.run(*pip, "install", *offline, *what).succeeded()
    return venv
