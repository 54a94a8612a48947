"""Damage to whole files: emptied, cut short, missing or replaced."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from harness.checks.command import Command
from harness.checks.files import Files
from harness.checks.metric import Metric
from harness.checks.probe import UNRELATED_TEXT, Probe, Rewrite, Subject
from harness.checks.sql.check import Sql
from harness.checks.step_files import CONSOLES
from harness.traces.record import BadTrace


def cut(data: bytes) -> bytes:
    """Within a record: in the last line of a text, and anywhere else in the middle."""
    last_line = data.rfind(b"\n", 0, -1) + 1
    is_lines = data.endswith(b"\n") and b"\0" not in data and not data.startswith(b"{")
    return data[: (len(data) + last_line * is_lines) // 2]


def probes(subject: Subject) -> Iterator[Probe]:
    if subject.trial.traces.run.asked:
        yield from _of_the_trace(subject)
    for checker in subject.checkers:
        if isinstance(checker, Files | Sql | Command) and not getattr(checker.spec, "absent", False):
            if files := _read_by(subject, checker):
                is_opaque = isinstance(checker, Command)
                excuse = "the command" if is_opaque else ""
                yield Probe("its files emptied", checker, dict.fromkeys(files, lambda _: b""), excuse=excuse)
                if not isinstance(checker, Files) or checker.spec.holds_regex:
                    replaced = dict.fromkeys(files, lambda _: UNRELATED_TEXT)
                    yield Probe("other text in its files", checker, replaced, excuse=excuse, culprit="`holds_regex`")
        elif isinstance(checker, Metric) and checker.spec.regex:
            logs = subject.own([log for run in subject.trial.runs for log in run.files(checker.spec.file or CONSOLES)])
            for damage, number in (("its number zeroed", b"0"), ("its number made huge", b"9" * 18)):
                rewrite = _with_number(checker.spec.regex, number)
                yield from [Probe(damage, checker, dict.fromkeys(logs, rewrite), excuse="its bounds")] * bool(logs)


def _with_number(regex: str, number: bytes) -> Rewrite:
    def changed(line: str) -> str:
        found = re.search(regex, line)
        return line[: found.start(1)] + number.decode() + line[found.end(1) :] if found else line

    return lambda data: "\n".join(map(changed, data.decode(errors="replace").split("\n"))).encode()


def _of_the_trace(subject: Subject) -> Iterator[Probe]:
    traces = subject.trial.traces
    trace, kinds = traces.trace(), traces.run.asked.kinds if traces.run.asked else ()
    yield Probe("an empty trace", files=dict.fromkeys(trace.files, lambda _: b""))
    yield Probe("no trace", files=dict.fromkeys(trace.files, lambda _: None))
    holders = [reader for reader, record in traces.records() if record.kind in kinds[:1] or not kinds]
    file = subject.chance.choice(holders).path
    yield Probe("a file cut short", files={file: cut})
    # rocprof keeps the same records once more, under the name without the process's id.
    copies = [one for one in (file, file.parent / file.name.partition("_")[2]) if one.is_file()]
    excuse = "" if kinds and len({reader.path for reader in holders}) == 1 else "`tool_args` and `ranks`"
    yield Probe("a file missing", files=dict.fromkeys(copies, lambda _: None), excuse=excuse)


def _read_by(subject: Subject, checker: Files | Sql | Command) -> list[Path]:
    """A command may read anything that the case has left."""
    trial, files = subject.trial, []
    with contextlib.suppress(BadTrace):
        files = trial.traces.files(checker.spec.file)
    if isinstance(checker, Command) and not checker.spec.file:
        working = trial.case.working_folder(trial.folder)
        if not subject.own([working / "file"]):
            return []
        files += [*trial.traces.folder.glob("std*.log"), *filter(Path.is_file, working.rglob("*"))]
    return subject.own(files)
