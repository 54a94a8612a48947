"""The check `golden`: a trace must show the blessed behaviour."""
