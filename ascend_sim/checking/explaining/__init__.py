"""`check --explain`: which fault or reading gives a dump's mismatches, and no others."""
