      # Add what your setup.py or your kernels import.
      - name: Install the Python packages
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install torch --index-url https://download.pytorch.org/whl/cpu
          "$RUNNER_TEMP/venv/bin/pip" install %(packages)s
          echo "VIRTUAL_ENV=$RUNNER_TEMP/venv" >>"$GITHUB_ENV"
