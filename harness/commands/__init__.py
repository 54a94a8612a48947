"""One file for each task: a function from typed options to a value. Nothing here prints."""
