"""The chip's six arithmetic units, and the ways to run an operator's steps over them. See docs/architecture.md."""
