"""What every other package uses: errors, processes, the cache folder and text."""
