import hashlib
import json
import re

from rocmenv.nix.overlay import manifest, store
from tests.support.overlays import make_manifest, snapshot
from tests.support.project import CHECKOUT

# The same key must always mean the same tree. If this fails, raise FORMAT and give it the new digest.
DIGESTS = {3: "dc666183c4fe1ebc", 4: "4ff23e89b00deac5"}


def test_the_tree_changes_only_with_the_format(folder):
    components = {"a": {"lib/liba.so": "", "include/a.h": ""}}
    overlay = store.ensure(make_manifest(folder, components)).overlay
    tree = json.dumps(snapshot(overlay), sort_keys=True).replace(str(folder), "")
    assert hashlib.sha256(tree.encode()).hexdigest()[:16] == DIGESTS[manifest.FORMAT]


def test_nix_and_python_name_the_same_format():
    in_nix = re.search(r"format = (\d+);", (CHECKOUT / "overlays/manifest.nix").read_text())[1]
    assert int(in_nix) == manifest.FORMAT
