"""start.py MODULE.py ARG...: calls `main` of a module in a child/ folder, with the ARGs."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    # The modules beside it get a package of their own, where they cannot hide the project's.
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != here]
    folder, file = os.path.split(sys.argv[1])
    package = sys.modules["_rocmenv_child"] = types.ModuleType("_rocmenv_child")
    package.__path__ = [folder]
    sys.exit(importlib.import_module(f"_rocmenv_child.{file.removesuffix('.py')}").main(sys.argv[2:]))
