"""A throwaway project, and the real commands run in it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CASES = CHECKOUT / "tests" / "cases"
RELEASE = "649b861"
"""The first release, which every later one stays compatible with."""
IN_TESTBED = "TESTBED_CHECKOUT" in os.environ

# This checkout's rocmenv, whatever PATH and PYTHONPATH the test has set up.
ROCMENV = [
    sys.executable,
    "-P",
    "-c",
    f"import sys; sys.path.insert(0, {str(CHECKOUT / 'tooling')!r})\n"
    "from rocmenv.cli.main import main; main()",
]


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout.startswith("{"), self
        return json.loads(self.stdout)

    @property
    def codes(self):
        return [finding["code"] for finding in self.json["findings"]]

    @property
    def cells(self):
        return {(cell["target"], cell["arch"]): cell for cell in self.json["cells"]}

    @property
    def statuses(self):
        return {key: cell["status"] for key, cell in self.cells.items()}

    def finding(self, code):
        """The one finding with `code`."""
        found = [finding for finding in self.json["findings"] if finding["code"] == code]
        assert len(found) == 1, self.json["findings"]
        return found[0]

    def succeeded(self):
        assert self.status == 0, f"exit status {self.status}\n{self.stdout}\n{self.stderr}"
        return self


class Project:
    """A folder and an environment. `env=` on a call changes variables for it; None unsets one."""

    def __init__(self, root, env):
        self.root, self.env = root, dict(env)
        root.mkdir(parents=True, exist_ok=True)

    @property
    def cache(self):
        return Path(self.env["XDG_CACHE_HOME"]) / "rocmenv"

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def configure(self, archs=("gfx1100",), components=(), rest=""):
        listed = f"archs = {json.dumps(list(archs))}\ncomponents = {json.dumps(list(components))}\n"
        return self.write("rocmenv.toml", listed + rest)

    def environment(self, changes=None):
        return {name: str(value) for name, value in (self.env | (changes or {})).items() if value is not None}

    def start(self, *argv, env=None, cwd=".", **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | options
        return subprocess.Popen(
            list(map(str, argv)), cwd=self.root / cwd, env=self.environment(env), **options
        )

    def run(self, *argv, env=None, cwd=".", stdin=b"", timeout=600):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        with self.start(*argv, env=env, cwd=cwd, stdin=subprocess.PIPE) as child:
            try:
                out, err = child.communicate(data, timeout)
            finally:
                child.kill()
        run = Run(child.returncode, out.decode(errors="replace"), err.decode(errors="replace"))
        assert "Traceback (most recent call last)" not in run.stderr, run.stderr
        assert "[internal-error]" not in run.stderr, run.stderr
        return run

    def rocmenv(self, *arguments, **options):
        return self.run(*ROCMENV, *arguments, **options)

    def develop(self, script, *flags, **options):
        """Run a bash script in the project's rocm-shell."""
        return self.run("nix", "develop", ".#rocm-shell", *flags, "-c", "bash", "-c", script, **options)

    def shell_env(self, *flags, **options):
        dump = self.develop("env -0", *flags, **options).succeeded().stdout
        return dict(entry.split("=", 1) for entry in dump.split("\0") if entry)

    def add_flake(self, source, shell_arguments=""):
        """Make this a git repository with the template's flake, whose rocmenv input is `source`."""
        template = (CHECKOUT / "templates/default/flake.nix").read_text()
        flake = template.replace('"flake:rocmenv"', json.dumps(f"path:{source}"))
        self.write("flake.nix", flake.replace("./rocmenv.toml;", f"./rocmenv.toml; {shell_arguments}"))
        self.run("git", "init", "-q").succeeded()
        self.track()

    def track(self):
        self.run("git", "add", "-A").succeeded()

    def commit(self):
        """Commit everything, in a new repository if there is none."""
        self.run("git", "init", "-q").succeeded()
        self.track()
        author = ["-c", "user.name=test", "-c", "user.email=test@invalid"]
        # Maintenance runs on in the background, and would change .git while the test reads it.
        self.run("git", *author, "-c", "maintenance.auto=false", "commit", "-qm.").succeeded()
