"""What the checks that run a suite's own code have in common: its limits, and the findings about how it ended."""

import shlex

from harness.core.keys import Words
from harness.core.model import Finding, Outcome, Step
from harness.core.spec import Supervision
from harness.core.text import shorten
from harness.execution.findings import findings_for

_LAST_LINES = 20


def limits_of(case: Supervision) -> Supervision:
    """The case's timeout and abort patterns, without what it expects of its own app."""
    return Supervision(
        timeout=case.timeout, grace=case.grace, abort_patterns=case.abort_patterns, ignore_regex=case.ignore_regex
    )


def findings_of_command(kind: str, label: str, command: Words, limits: Supervision, outcome: Outcome) -> list[Finding]:
    """The findings about how a check's command ended, each with the command and its last output."""
    context = [f"$ {shlex.join(command)}"] if command else []
    context += [shorten(line, 300) for line in outcome.last_output.splitlines()[-_LAST_LINES:]]
    return [
        Finding(
            kind if found.level == "failure" else found.kind,
            f"{label}: {found.message}",
            "\n".join(filter(None, [found.detail, *context])),
            found.level,
        )
        for found in findings_for(limits, [(Step(command), outcome)])
    ]
