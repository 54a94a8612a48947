"""Comparisons: records and expectations in, findings out. Nothing here starts a tool."""
