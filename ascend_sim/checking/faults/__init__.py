"""Running a call under a named bug. No fault reaches the C."""
