"""The check that every traced case gets: its trace must be complete and sound by itself."""
