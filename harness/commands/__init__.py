"""One file for each task: a function from typed options to a value. None of them prints or exits."""
