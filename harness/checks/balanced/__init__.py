"""The check `balanced`."""
