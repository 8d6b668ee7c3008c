# Builds the project for each of its AMD GPUs, on a runner that has none.
name: rocmenv

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  smoke:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Make room for ROCm
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - uses: cachix/install-nix-action@v31
        with:
          github_access_token: ${{ secrets.GITHUB_TOKEN }}
      # Results are keyed by their inputs, so those of any earlier run are safe to start from.
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/rocmenv/results
          key: rocmenv-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rocmenv-
      - run: nix develop .#rocm-shell -c rocmenv smoke
      # After a failure too, so that the fix builds only what it changes.
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: ~/.cache/rocmenv/results
          key: rocmenv-${{ github.run_id }}-${{ github.run_attempt }}
