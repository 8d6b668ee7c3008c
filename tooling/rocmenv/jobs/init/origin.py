"""The flake reference that a new project takes rocmenv from."""

import importlib.metadata
import json
import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import rocmenv
from rocmenv.base.errors import UserError
from rocmenv.base.secrets import has_credential
from rocmenv.project import git


def reference(given: str | None) -> str:
    """`given`, with a folder made absolute; by default, where this rocmenv came from."""
    if given and has_credential(given):
        message = "--from holds a credential, which would be written in flake.nix and committed"
        raise UserError(
            "usage", message, "give the URL without it, and let git's credential helper or ssh supply it"
        )
    if given and (os.path.isdir(given) or given.startswith((".", "/"))):
        if found := _of_folder(Path(given).resolve()):
            return found
        raise UserError("usage", f"--from {given}: there is no flake.nix there", "name a checkout of rocmenv")
    checkout = Path(rocmenv.__file__).resolve().parents[2]
    found = given or rocmenv.origin or _of_folder(checkout) or _of_install()
    if found:
        return found
    raise UserError(
        "usage",
        "rocmenv cannot tell where it came from, and the new flake needs to know",
        "give rocmenv's git URL or a checkout of it, as in --from ~/src/rocmenv",
    )


def is_local(reference: str) -> bool:
    return reference.startswith(("path:", "git+file:", "file:"))


def _of_folder(folder: Path) -> str | None:
    if not (folder / "flake.nix").is_file() or not (folder / "overlays").is_dir():
        return None
    path = quote(os.fsencode(folder))
    if not (folder / ".git").exists():
        return f"path:{path}"
    shallow = "?shallow=1" if (folder / ".git/shallow").exists() else ""
    return _of_remote(folder) or f"git+file://{path}{shallow}"


def _of_remote(clone: Path) -> str | None:
    """Where the clone was fetched from, if other machines can fetch from there too."""
    url = git.remote_url(clone) or ""
    if short := re.fullmatch(r"([^/:]+):(?!//)/?(.+)", url):  # ssh's short form, host:path
        url = f"ssh://{short[1]}/{short[2]}"
    scheme, host, path, _, _ = urlsplit(url)
    if scheme not in ("https", "http", "ssh") or not host:
        return None
    # flake.nix will be committed, so no password or token goes in it. ssh needs its user's name.
    user, _, machine = host.rpartition("@")
    if scheme == "ssh" and user:
        machine = f"{user.partition(':')[0]}@{machine}"
    return f"git+{scheme}://{machine}{quote(unquote(path), safe='/~')}"


def _of_install() -> str | None:
    """What pip recorded, for an install from a git URL or a folder."""
    try:
        record = json.loads(importlib.metadata.distribution("rocmenv").read_text("direct_url.json") or "{}")
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return None
    if record.get("vcs_info", {}).get("vcs") == "git":
        url = re.sub(r"(https?://)[^/@]*@", r"\1", record["url"])
        return f"git+{url}?rev={record['vcs_info']['commit_id']}&allRefs=1"
    return _of_folder(Path(unquote(urlsplit(record["url"]).path))) if "dir_info" in record else None
