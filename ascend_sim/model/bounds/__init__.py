"""What the open questions allow each output element to be. docs/evidence.md gives the method and what it assumes."""
