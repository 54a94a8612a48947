"""Leaves out the cases that no change touches, for --changed-since."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Case
from harness.core.text import counted
from harness.execution.git import changed_files
from harness.runner.events import Listener


def touched_since(revision: str, cases: Sequence[Case], listener: Listener) -> list[Case]:
    """The cases that have no `touches`, or whose `touches` match a file that has changed.

    Git is asked in the folder of the file that declares the case. If it cannot tell what has changed, the case stays.
    """
    folders = sorted({_folder_of(case) for case in cases if case.spec.touches})
    changes: dict[Path, list[str]] = {}
    for folder in folders:
        try:
            changes[folder] = changed_files(folder, revision)
        except HarnessError as error:
            listener.noted(f"warning: --changed-since leaves out no case of {short_path(folder)}: {error}")

    def stays(case: Case) -> bool:
        if not case.spec.touches or _folder_of(case) not in changes:
            return True
        return any(file.startswith(case.spec.touches) for file in changes[_folder_of(case)])

    kept = list(filter(stays, cases))
    if left_out := len(cases) - len(kept):
        listener.noted(f"Left out {counted(left_out, 'case')} that no change since {revision} touches.")
    return kept


def _folder_of(case: Case) -> Path:
    return Path(case.file).parent if case.file else Path(case.suite.folder)
