"""Asks make about a Makefile, without running any of its commands."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

_GOAL = "gpu-harness-question"


def value_in_makefile(folder: Path, name: str, inherited: str, make_args: Sequence[str] = ()) -> str:
    """The value that a variable ends up with, if the environment gives it `inherited`. That too if make cannot tell."""
    question = f"--eval={_GOAL}: ; $(info {_GOAL}$({name}))"
    # With `true` as the shell, $(shell ...) and the rules for included files do nothing.
    command = ["make", "-s", "-C", str(folder), "SHELL=true", question, *make_args, _GOAL]
    env = {"PATH": os.environ.get("PATH", os.defpath), name: inherited}
    try:
        answer = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return inherited
    values = [line.removeprefix(_GOAL) for line in answer.splitlines() if line.startswith(_GOAL)]
    return values[0] if values else inherited
