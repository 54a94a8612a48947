"""The process of a `python` check: reads the records, calls the user's function, and writes down what it said."""

import runpy
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

import msgspec

from harness.checks.fields import fields_of
from harness.checks.python.public_record import Record
from harness.checks.record_damage import RecordDamage
from harness.core.files import as_json, write_atomically
from harness.core.model import Data, Finding
from harness.core.text import printable
from harness.traces.record import BadTrace
from harness.traces.trace import Placed, Trace, with_depths


class Answer(Data, frozen=True):
    records: int
    findings: list[Finding]


def main(reply: str, script: str, function: str, record_damage: str, *files: str) -> None:
    edit = msgspec.json.decode(record_damage, type=RecordDamage | None)
    try:
        records = list(map(_public, with_depths(Trace(list(map(Path, files)), files[0], edit))))
        if not records:
            raise BadTrace(f"{files[0]} holds no records, so nothing can be checked")
        answer = Answer(len(records), _call(Path(script), function, records))
    except BadTrace as damage:
        answer = Answer(0, [Finding("trace", str(damage))])
    write_atomically(Path(reply), as_json(answer))


def _call(script: Path, function: str, records: list[Record]) -> list[Finding]:
    """Runs the user's script and calls its function. An assertion gives a failure, and any other exception an error."""
    sys.dont_write_bytecode = True  # the suite's folder is not ours to write in
    sys.path.append(str(script.parent))
    label = f"{script.name}:{function}"
    try:
        names = runpy.run_path(str(script))
        if function not in names:
            return [Finding("python", f"{script.name} has no function '{function}'", level="error")]
        return [Finding("python", printable(f"{label}: {problem}")) for problem in _problems(names[function](records))]
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(script)]
        place = f"{script.name}:{frames[-1].lineno}" if frames else label
        code = frames[-1].line if frames else ""
        if isinstance(error, AssertionError):
            return [Finding("python", printable(f"{place}: {str(error) or code}"))]
        return [Finding("python", printable(f"{place}: {type(error).__name__}: {error}"), level="error")]


def _problems(returned: object) -> list[str]:
    """The problems that the function's return value stands for."""
    if returned is None or returned is True:
        return []
    if returned is False:
        return ["it returned False"]
    if isinstance(returned, str):
        return [returned] if returned else []
    if isinstance(returned, Iterable):
        return list(map(str, returned))
    raise TypeError(f"it returned {returned!r}; return nothing, a boolean or the problems as text")


def _public(placed: Placed) -> Record:
    reader, record = placed
    return Record(
        domain=str(record.domain),
        name=record.name,
        category=record.category,
        thread=record.thread,
        start=record.start,
        end=record.end,
        depth=record.depth or 0,
        count=record.count,
        fields=fields_of(record),
        file=reader.path,
        line=record.line,
    )
