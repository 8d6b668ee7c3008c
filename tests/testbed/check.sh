# shellcheck shell=bash
# What `./dev test` runs inside the test bed.
set -euo pipefail
shopt -s globstar

ruff check --no-cache .
ruff format --no-cache --check .
mypy --cache-dir ~/.cache/mypy
shellcheck -x dev .ci/run overlays/*.sh tests/testbed/**/*.sh tests/testbed/bin/nix
pytest -n auto --dist worksteal -q -p no:cacheprovider
