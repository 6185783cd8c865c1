"""Number formats as plain data, and the values that their codes stand for. Nothing here knows a chip."""
