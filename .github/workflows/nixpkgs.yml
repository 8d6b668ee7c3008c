# The main job on real nixpkgs, which the offline test bed only stands in for.
name: nixpkgs

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  shell:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Make room for ROCm
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - uses: cachix/install-nix-action@v31
        with:
          github_access_token: ${{ secrets.GITHUB_TOKEN }}
      - name: Enter the shell
        run: nix develop .#rocm-shell -c rocmenv rebuild-overlay
      - name: Doctor
        run: nix develop .#rocm-shell -c rocmenv doctor --verbose --report "$GITHUB_STEP_SUMMARY"
      - name: Smoke
        run: nix develop .#rocm-shell -c rocmenv smoke
      - name: The CMake example, with nixpkgs' rocWMMA
        working-directory: examples/gemm
        run: nix develop .#rocm-shell -c rocmenv smoke
      - name: A check, in Nix's sandbox
        run: nix build --print-build-logs .#checks.x86_64-linux.smoke-gfx1200
