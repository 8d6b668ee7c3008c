"""compile_kernel.py REQUEST | --in FOLDER: compiles Triton kernels for AMD archs, with no GPU.

It runs in the user's Python, so it imports nothing of rocmenv's.
FOLDER has request.json, and gets N.json for job N.
"""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    # The modules beside this one get a package of their own, where they cannot hide the project's.
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != here]
    package = sys.modules["_rocmenv_triton"] = types.ModuleType("_rocmenv_triton")
    package.__path__ = [here]
    sys.exit(importlib.import_module("_rocmenv_triton.batch").main(sys.argv[1:]))
