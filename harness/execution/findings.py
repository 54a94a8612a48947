"""Turns the outcomes of steps into findings. The first finding is the cause."""

import re
import signal
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from harness.core.model import Finding, Hit, Outcome, Step
from harness.core.spec import Supervision
from harness.core.text import shorten
from harness.execution.patterns import CANNOT_SIMULATE, names_a_cause

_WAVES = re.compile(r"gpu-sim: waves: (.*)")  # its answer to SIGTERM
_CRASHES = (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV)


def findings_for(spec: Supervision, steps: Sequence[tuple[Step, Outcome]]) -> list[Finding]:
    """The findings of all the steps. Those of a step whose output names a fault come first."""
    findings = []
    for step, outcome in sorted(steps, key=lambda pair: shows_only_symptoms(pair[1])):
        for found in (*_with_backtraces(list(_causes(spec, step, outcome)), outcome), *_remarks(outcome)):
            # A case whose set-up failed was never tried, so that is neither its known bug nor its expected failure.
            if found.level == "failure" and (step.is_setup or outcome.was_building):
                stage = "" if step.is_setup else "before the app started: "
                found = replace(found, message=stage + found.message, level="error")
            findings.append(found.of_step(step.name))
    return [*findings, *_unread_logs(spec, steps)]


def shows_only_symptoms(outcome: Outcome) -> bool:
    """Whether the output has no line that says what went wrong. A wrong result or a failed `make` does not say."""
    return not (outcome.fault and names_a_cause(outcome.fault.pattern))


def _causes(spec: Supervision, step: Step, outcome: Outcome) -> Iterator[Finding]:
    if outcome.trouble:
        yield Finding("setup", outcome.trouble, level="error")
        return
    if outcome.fault and outcome.fault.pattern == CANNOT_SIMULATE.name:
        yield Finding("unsupported", _quote(outcome.fault), f"So {CANNOT_SIMULATE.meaning}.", "error")
        return
    if outcome.fault:
        detail = []
        if outcome.fault.meaning:
            detail.append(f"This usually means that {outcome.fault.meaning}.")
        if outcome.stopped_by == "fault":
            detail.append("It did not end by itself after that, and was stopped.")
        yield Finding("abort", _quote(outcome.fault), "\n".join(detail))

    code = outcome.exit_code or 0
    expected = 0 if step.is_setup else spec.exit_code
    script_reports_crash = code != expected and code - 128 in _CRASHES
    running = "\n".join(["Still running then:", *outcome.running]) if outcome.running else ""
    if outcome.stopped_by == "timeout" and step.build and outcome.was_building:
        yield Finding("timeout", f"build timeout: still building after {step.build.timeout:g} s", running)
    elif outcome.stopped_by == "timeout" and step.recording:
        yield Finding("timeout", "timeout: the recorded run had to be stopped")
    elif outcome.stopped_by == "timeout":
        yield Finding("timeout", f"timeout: still running after {spec.timeout:g} s{_waves(outcome)}", running)
    elif outcome.stopped_by == "idle_timeout":
        yield Finding("timeout", f"idle timeout: no output for {spec.idle_timeout:g} s{_waves(outcome)}", running)
    elif outcome.stopped_by == "cancel" and not outcome.fault:
        yield Finding("unfinished", "stopped before it had finished", level="error")
    elif outcome.stopped_by:
        return
    elif code < 0:
        yield Finding("signal", f"crashed with {_signal_name(-code)}")
    elif outcome.skip and not outcome.fault and not script_reports_crash:
        yield Finding("skip", _quote(outcome.skip), level="skip")
    elif code == spec.skip_exit_code and not step.is_setup and not outcome.fault:
        last_line = outcome.last_output.strip().rpartition("\n")[2]
        reason = f": {shorten(last_line, 300)}" if last_line else ""
        yield Finding("skip", f"exit code {code}, which is `skip_exit_code`{reason}", level="skip")
    elif code != expected:
        relayed = f" (a shell's way to report {_signal_name(code - 128)})" if 128 < code < 160 else ""
        yield Finding("exit", f"exit code {code}{relayed}, expected {expected}")
    elif not step.is_setup:
        for regex in outcome.unmatched:
            yield Finding("output", f"pass_regex '{regex}' matches no line of the output")


def _with_backtraces(causes: list[Finding], outcome: Outcome) -> list[Finding]:
    """Adds the step's backtraces to the detail of its last cause, so that they come after all the messages."""
    if not causes or not outcome.backtraces:
        return causes
    *earlier, last = causes
    return [*earlier, replace(last, detail=f"{last.detail}\n{outcome.backtraces}".lstrip("\n"))]


def _remarks(outcome: Outcome) -> Iterator[Finding]:
    if outcome.unkillable:
        message = f"survived SIGKILL, probably stuck in a driver: {'; '.join(outcome.unkillable)}"
        yield Finding("leak", message, level="error")
    if outcome.leaked:
        yield Finding("leak", f"left running, and was stopped: {'; '.join(outcome.leaked)}", level="warning")
    for log in outcome.cut_logs:
        yield Finding("output", f"{log} keeps only its head and tail; all of it was searched", level="note")
    if outcome.suspended_seconds:
        message = f"the harness was suspended for {outcome.suspended_seconds:.0f} s, which no limit has counted"
        yield Finding("timeout", message, level="note")
    yield from outcome.remarks


def _unread_logs(spec: Supervision, steps: Sequence[tuple[Step, Outcome]]) -> Iterator[Finding]:
    """A warning for each file in `watch` that no step of the app could read."""
    outcomes = [outcome for step, outcome in steps if not step.is_setup and not step.recording]
    for entry in dict.fromkeys(spec.watch):
        if outcomes and all(entry in outcome.unread_logs for outcome in outcomes):
            message = f"`watch`: {entry} {outcomes[-1].unread_logs[entry]}, so it was not searched"
            yield Finding("output", message, level="warning")


def _waves(outcome: Outcome) -> str:
    """Where gpu-sim's waves stood when the step was stopped, as the end of a sentence."""
    return "".join(f"; on gpu-sim, {report}" for report in _WAVES.findall(outcome.last_output))


def _quote(hit: Hit) -> str:
    return f"{hit.pattern} at {hit.source}:{hit.line}: {hit.text}"


def _signal_name(number: int) -> str:
    name = next((known.name for known in signal.Signals if known == number), f"signal {number}")
    return f"{name} ({signal.strsignal(number)})"
