"""`probe` and `fit`: inputs that separate the readings of the open questions, and a profile from a device's answers."""
