"""`check` and `coverage`: judging dumps, naming their causes, and scoring a set."""
