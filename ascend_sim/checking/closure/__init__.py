"""Signing off: waivers, baselines, and the scope of a block. docs/sign-off.md is the manual."""
