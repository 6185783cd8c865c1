"""The vector set: its manifest, its files, and how it is read and written."""
