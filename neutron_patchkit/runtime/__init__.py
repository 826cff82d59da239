"""Other programs, threads and progress bars."""
