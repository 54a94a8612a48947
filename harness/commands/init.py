"""Writes a first suite, which passes as it is."""

import shlex
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import PACKAGE, write_atomically
from harness.core.model import ExitCode
from harness.core.text import for_console
from harness.runner.options import own_command
from harness.suite import schema


def init(folder: Path) -> int:
    files = {folder / name: (PACKAGE / "commands/starter" / name).read_bytes() for name in ("suite.toml", "app.c")}
    files[folder / "suite.schema.json"] = schema.render()
    for file in files:
        if file.exists() or file.is_symlink():
            raise HarnessError(f"{file} exists already, and would be lost; name another folder")
    for file, content in files.items():
        write_atomically(file, content)
    print(for_console(f"Wrote {', '.join(map(str, files))}. Run it with:"))
    print(for_console(f"  {shlex.join([*own_command(), 'regress', '--suite', str(folder)])}"))
    return ExitCode.PASSED
