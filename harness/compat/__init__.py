"""Drop-in replacements for upstream scripts: their flags and outputs, on the code of this package."""
