"""Chips: their features, their open questions and accumulator designs, and the files that hold a profile."""
