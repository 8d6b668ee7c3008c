"""The sitecustomize of a target's tests. ROCMENV_CHILD names the folder that it was copied from."""

import importlib
import os
import sys
import types

package = sys.modules["_rocmenv_child"] = types.ModuleType("_rocmenv_child")
package.__path__ = [os.environ["ROCMENV_CHILD"]]
importlib.import_module("_rocmenv_child.session").SESSION.install()

# The Python's own may be what gives it its packages.
sys.path.remove(os.path.dirname(__file__))
ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError:
    sys.modules[__name__] = ours
