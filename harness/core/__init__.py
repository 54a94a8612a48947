"""The values that all other packages share, with helpers for errors, files and text."""
