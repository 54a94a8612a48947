"""Reads and writes `run.json`, which says what ran in a case's folder and how each step ended."""

from pathlib import Path

import msgspec

from harness.core.errors import HarnessError
from harness.core.files import as_json, write_atomically
from harness.core.model import ATTEMPT_FILE, SavedAttempt


def save_attempt(folder: Path, attempt: SavedAttempt) -> None:
    write_atomically(folder / ATTEMPT_FILE, as_json(attempt))


def load_attempt(folder: Path) -> SavedAttempt:
    try:
        return msgspec.json.decode((folder / ATTEMPT_FILE).read_bytes(), type=SavedAttempt)
    except ValueError as error:
        raise HarnessError(f"{folder / ATTEMPT_FILE} is damaged, or of another release: {error}") from error
