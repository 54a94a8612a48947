"""Writes the script that reruns a case by hand."""

import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Invocation(NamedTuple):
    command: Sequence[str]
    env: Mapping[str, str]
    cwd: Path


def write_repro(
    folder: Path, invocations: Sequence[Invocation], folders: Sequence[Path], private: Collection[str]
) -> None:
    """Writes `repro.sh` in the case's folder. The script makes `folders` and runs the commands in a new folder.

    The values of `private` variables are not saved. The script takes them from the shell that runs it.
    """

    def quote(word: object) -> str:
        """The word for the shell, with `$out` in place of the case's folder."""
        pieces = [shlex.quote(piece) if piece else "" for piece in str(word).split(str(folder))]
        return '"$out"'.join(pieces) or "''"

    def assignment(name: str, value: str) -> str:
        if name not in private:
            return quote(f"{name}={value}")
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            return f'${{{name}+"{name}=${name}"}}'
        return ""  # a shell cannot read a variable with such a name

    lines = [
        "#!/bin/sh",
        "# Reruns the case in a new folder, with no limits and no checks. pass_env's variables come from your shell.",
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
