"""The vector unit's float32 arithmetic."""
