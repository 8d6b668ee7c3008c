"""The file formats that hold GPU code: objects, archives, offload bundles and bitcode."""
