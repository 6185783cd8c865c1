"""The Cube's int32 and float32 sums."""
