"""`check --explain`: where a bug strikes, when no known fault gives it. docs/locating.md is the manual."""
