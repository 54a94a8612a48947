"""Where the time went between two traces, or between two runs."""
