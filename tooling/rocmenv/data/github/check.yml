      # Results are keyed by their inputs, so those of any earlier run are safe to start from.
      - uses: actions/cache/restore@v5
        with:
          path: ~/.cache/rocmenv/results
          key: rocmenv-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rocmenv-
      - name: Build every GPU source for every arch
        if: github.event_name != 'pull_request'
        working-directory: %(folder)s
        run: %(command)s smoke%(launches)s
      # What is checked out is the merge of the pull request, whose first parent is the base.
      - name: Compare with the base
        if: github.event_name == 'pull_request'
        working-directory: %(folder)s
        run: %(command)s diff%(launches)s HEAD^1
      # After a failure too, so that the fix builds only what it changes.
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && github.event_name != 'pull_request' }}
        with:
          path: ~/.cache/rocmenv/results
          key: rocmenv-${{ github.run_id }}-${{ github.run_attempt }}
