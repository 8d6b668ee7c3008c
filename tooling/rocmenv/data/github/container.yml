    container: rocm/dev-ubuntu-24.04:7.2-complete
    steps:
      # Without git, the next step would fetch an archive with no history.
      - name: Install the build tools
        run: |
          apt-get update
          apt-get install -y git cmake ninja-build make g++ python3-dev python3-venv
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
      # If the build needs another library, install it here too.
      - name: Install rocmenv
        env:
          SOURCE: %(source)s
        run: |
          python3 -m venv "$RUNNER_TEMP/rocmenv"
          "$RUNNER_TEMP/rocmenv/bin/pip" install "$SOURCE"
          mkdir -p "$RUNNER_TEMP/bin"
          ln -s "$RUNNER_TEMP/rocmenv/bin/rocmenv" "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
