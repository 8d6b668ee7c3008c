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
    strategy:
      fail-fast: false
      matrix:
        # 24.04 has a glibc older than nixpkgs', so a link that reads the host's files fails there.
        os: [ubuntu-24.04, ubuntu-latest]
    runs-on: ${{ matrix.os }}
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
        run: nix develop .#rocm-shell -c rocmenv smoke --probes
      - name: The CMake example, with nixpkgs' rocWMMA
        working-directory: examples/gemm
        run: nix develop .#rocm-shell -c rocmenv smoke
      - name: A project that uses find_package(hipblas), built by hand and started
        working-directory: examples/blas
        run: |
          nix develop .#rocm-shell -c cmake -B build -DCMAKE_HIP_ARCHITECTURES=gfx1200
          nix develop .#rocm-shell -c cmake --build build
          env -i build/norm | grep 'no GPU'
      - name: A Makefile with defaults of its own, built by hand and started
        working-directory: examples/make
        run: |
          nix develop .#rocm-shell -c make
          nix develop .#rocm-shell -c rocmenv inspect reduce | grep gfx942
          env -i ./reduce | grep 'no GPU'
      - name: The PyTorch and Triton examples, with the runner's Python
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          export VIRTUAL_ENV=$RUNNER_TEMP/venv
          "$VIRTUAL_ENV/bin/pip" install torch --index-url https://download.pytorch.org/whl/cpu
          "$VIRTUAL_ENV/bin/pip" install numpy setuptools triton
          (cd examples/torch && nix develop .#rocm-shell -c rocmenv smoke)
          (cd examples/triton && nix develop .#rocm-shell -c rocmenv smoke)
      - name: A check, in Nix's sandbox
        run: nix build --print-build-logs .#checks.x86_64-linux.smoke-gfx1200
