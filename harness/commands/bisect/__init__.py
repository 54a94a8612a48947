"""The task `bisect`: finds the first commit at which a case is red."""
