"""What an operator declares, and a validated call of one."""
