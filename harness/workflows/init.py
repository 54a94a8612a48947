"""Writes a first suite, which passes as it is."""

import shlex
from pathlib import Path

from harness.errors import HarnessError
from harness.files import PACKAGE, write_atomically
from harness.model import ExitCode
from harness.spec import schema
from harness.text import for_console
from harness.workflows.options import own_command


def init(folder: Path) -> int:
    files = {folder / name: (PACKAGE / "starter" / name).read_bytes() for name in ("suite.toml", "app.c")}
    files[folder / "suite.schema.json"] = schema.render()
    for file in files:
        if file.exists() or file.is_symlink():
            raise HarnessError(f"{file} exists already, and would be lost; name another folder")
    for file, content in files.items():
        write_atomically(file, content)
    print(for_console(f"Wrote {', '.join(map(str, files))}. Run it with:"))
    print(for_console(f"  {shlex.join([*own_command(), 'regress', '--suite', str(folder)])}"))
    return ExitCode.PASSED
