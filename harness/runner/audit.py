"""Damage to how a case ended, and to what it printed."""

from collections.abc import Iterator

from harness.checks.probe import UNRELATED_TEXT, Probe, Subject

_FATAL_LINE = b"\nMemory access fault by GPU node-2 (Agent handle: 0x1) on address 0x7f00. Reason: Page not present.\n"


def probes(subject: Subject) -> Iterator[Probe]:
    trial, spec = subject.trial, subject.trial.case.spec
    yield Probe("another exit status", exit_code=int(not spec.exit_code))
    yield Probe(
        "a fatal line added",
        files={trial.traces.folder / "stderr.log": lambda text: text + _FATAL_LINE},
        excuse="" if spec.abort_patterns else "`abort_patterns = false`",
        culprit="`ignore_regex`",
    )
    if spec.pass_regex:
        logs = subject.own(trial.logs_of(trial.traces.run))
        for regex in spec.pass_regex:
            damage = f"other text in place of '{regex}'"
            yield Probe(
                damage, files=dict.fromkeys(logs, lambda _: UNRELATED_TEXT), pass_regex=regex, culprit="`pass_regex`"
            )
