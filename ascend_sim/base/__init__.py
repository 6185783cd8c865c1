"""What any program needs: errors, limits, threads, locks and progress."""
