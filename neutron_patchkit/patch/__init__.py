"""Reading a series and applying it. Only `series` touches the disk; the rest are pure functions."""
