from harness.api import add_nox_sessions

add_nox_sessions()
