"""The check `python`: a function from the suite must accept the records."""
