"""Every float32 pattern through a cast or the scale packing. docs/sweep.md describes the digests and their file."""
