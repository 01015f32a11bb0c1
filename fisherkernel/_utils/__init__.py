"""What every layer uses: declarations, threads, outputs and optional imports."""
