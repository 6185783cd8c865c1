"""The binding to the C reference, and the choice of its kernel."""
