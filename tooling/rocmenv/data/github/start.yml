# Builds the project for each of its AMD GPUs, on a runner that has none.
name: rocmenv

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  rocmenv:
    # A push to a pull request is checked once, as that.
    if: github.event_name == 'pull_request' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    env:
      ROCMENV_CACHE_MIB: "1024"
