"""The task `init`: writes a first suite, which passes as it is."""

from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import PACKAGE, write_atomically
from harness.suite import schema


def init(folder: Path) -> list[Path]:
    """Writes the starter suite into the folder, and returns its files. Raises HarnessError if one of them exists."""
    files = {folder / name: (PACKAGE / "commands/starter" / name).read_bytes() for name in ("suite.toml", "app.c")}
    files[folder / "suite.schema.json"] = schema.render()
    for file in files:
        if file.exists() or file.is_symlink():
            raise HarnessError(f"{file} exists already, and would be lost; name another folder")
    for file, content in files.items():
        write_atomically(file, content)
    return list(files)
