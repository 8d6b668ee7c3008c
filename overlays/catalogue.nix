builtins.fromTOML (builtins.readFile ../tooling/rocmenv/data/catalogue.toml)
