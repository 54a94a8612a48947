"""Writes the script that reruns a case by hand."""

import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.execution.secrets import own_secrets, recognisable, secrets_in

_SHELL_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)  # a shell cannot read a variable with another name


class Invocation(NamedTuple):
    command: Sequence[str]
    env: Mapping[str, str]
    cwd: Path


def write_repro(
    folder: Path, invocations: Sequence[Invocation], folders: Sequence[Path], private: Collection[str]
) -> None:
    """Writes `repro.sh` in the case's folder. The script makes `folders` and runs the commands in a new folder.

    The values of secrets and of `private` variables are not saved. The script takes them from the shell that runs it.
    """
    secrets = dict(own_secrets())
    for invocation in invocations:
        secrets |= secrets_in(invocation.env)
    variables_for = {str(folder): "out"} | recognisable(secrets)

    def quote(word: object) -> str:
        return _with_variables(str(word), variables_for) or "''"

    def assignment(name: str, value: str) -> str:
        if name not in private and name not in secrets:
            return quote(f"{name}={value}")
        if _SHELL_NAME.fullmatch(name):
            return f'${{{name}+"{name}=${name}"}}'
        return ""

    lines = [
        "#!/bin/sh",
        "# Reruns the case in a new folder, with no limits and no checks.",
        "# Secrets and pass_env's variables come from your shell.",
        "set -e",
        "out=$(mktemp -d)",
        'echo "Files go to $out" >&2',
        f"mkdir -p {' '.join(map(quote, folders))}",
    ]
    for command, env, cwd in invocations:
        variables = filter(None, (assignment(name, value) for name, value in sorted(env.items())))
        # `env` would take a program whose path holds a "=" for one more variable.
        program = ["/bin/sh", "-c", 'exec "$@"', "sh", *command] if "=" in command[0] else command
        lines += ["", f"cd {quote(cwd)}", " \\\n  ".join(["env -i", *variables, " ".join(map(quote, program))])]
    script = folder / "repro.sh"
    script.write_bytes(os.fsencode("\n".join(lines) + "\n"))
    script.chmod(0o755)


def _with_variables(text: str, variables_for: Mapping[str, str]) -> str:
    """Quotes the text for the shell, with a variable in place of each value that has one."""
    for value, name in variables_for.items():
        if value in text:
            variable = f'"${name}"' if _SHELL_NAME.fullmatch(name) else "hidden"
            return variable.join(_with_variables(piece, variables_for) for piece in text.split(value))
    return shlex.quote(text) if text else ""
