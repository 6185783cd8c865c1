"""The scale rules: how a scale is stored."""
