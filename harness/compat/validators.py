"""In place of rocprof-sys's pytest module `rocprofsys.validators`. It needs no `tests_dir` or trace processor."""

import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harness.core.text import without_colours
from harness.execution.patterns import abort_patterns

_ABORT_NAMES = ("rocprof-sys-error", "rocprof-sys-hash", "child-exit-code", "uncaught-exception")
ROCPROFSYS_ABORT_FAIL_REGEX = [pattern.regex for pattern in abort_patterns() if pattern.name in _ABORT_NAMES]


@dataclass
class ValidationResult:
    is_valid: bool
    message: str
    details: dict[str, Any] | None = None
    stdout: str = ""
    stderr: str = ""
    command: str = ""


class _TestResult(Protocol):
    test_output: str


def validate_regex(
    test_result: _TestResult,
    pass_regex: list[str] | None = None,
    fail_regex: list[str] | None = None,
    use_abort_fail_regex: bool = True,
) -> ValidationResult:
    """Valid if the output has every pass pattern and no fail pattern.

    Each pattern is searched for by itself, so that the match of a pass pattern cannot hide a failure.
    """
    output = test_result.test_output
    failing = list(fail_regex or ())
    if use_abort_fail_regex:
        failing += ROCPROFSYS_ABORT_FAIL_REGEX
    if not failing and not pass_regex:
        return ValidationResult(True, "No patterns to validate")
    for pattern in failing:
        if re.search(pattern, output) or re.search(pattern, without_colours(output)):
            return ValidationResult(False, f"Fail pattern matched: {pattern}")
    for pattern in pass_regex or ():
        if not re.search(pattern, output):
            return ValidationResult(False, f"Pass pattern not found: {pattern}")
    return ValidationResult(True, "All patterns validated successfully")


def validate_file_exists(path: Path, description: str = "File") -> ValidationResult:
    """Valid if the file exists and is not empty."""
    if not path.exists():
        return ValidationResult(False, f"{description} not found: {path}")
    if not path.stat().st_size:
        return ValidationResult(False, f"{description} is empty: {path}")
    return ValidationResult(True, f"{description} exists: {path}")


def validate_perfetto_trace(
    trace_path: Path,
    tests_dir: Path,
    categories: list[str] | None = None,
    labels: list[str] | None = None,
    counts: list[int] | None = None,
    depths: list[int] | None = None,
    label_substrings: list[str] | None = None,
    counter_names: list[str] | None = None,
    key_names: list[str] | None = None,
    key_counts: list[int] | None = None,
    trace_processor_path: Path | None = None,
    print_output: bool = False,
    timeout: int = 120,
) -> ValidationResult:
    """Runs the drop-in `validate_perfetto_proto`. If `labels` is given, `label_substrings` is ignored."""
    flags: dict[str, Sequence[object] | None] = {
        "-i": [trace_path],
        "-m": categories,
        "-l": labels,
        "-s": None if labels else label_substrings,
        "-c": counts,
        "-d": depths,
        "--counter-names": counter_names,
        "--key-names": key_names,
        "--key-counts": key_counts,
    }
    words = _words(flags)
    if print_output:
        words.append("-p")
    return _run("validate_perfetto_proto", "Trace file", trace_path, words, timeout)


def validate_rocpd_database(
    db_path: Path, tests_dir: Path, rules_files: list[Path] | None = None, timeout: int = 60
) -> ValidationResult:
    """Runs the drop-in `validate_rocpd`."""
    return _run("validate_rocpd", "Database", db_path, ["-db", str(db_path), *_words({"-r": rules_files})], timeout)


def validate_timemory_json(
    json_path: Path,
    tests_dir: Path,
    metric: str,
    labels: list[str] | None = None,
    counts: list[int] | None = None,
    depths: list[int] | None = None,
    print_output: bool = False,
    timeout: int = 60,
) -> ValidationResult:
    """Runs the drop-in `validate_timemory_json`."""
    words = ["-i", str(json_path), "-m", metric, *_words({"-l": labels, "-c": counts, "-d": depths})]
    if print_output:
        words.append("-p")
    return _run("validate_timemory_json", "JSON file", json_path, words, timeout)


def validate_causal_json(
    json_path: Path, tests_dir: Path, ci_mode: bool = False, additional_args: list[str] | None = None, timeout: int = 60
) -> ValidationResult:
    """Runs the drop-in `validate_causal_json`."""
    words = ["-i", str(json_path)]
    if ci_mode:
        words.append("--ci")
    words += additional_args or ()
    return _run("validate_causal_json", "JSON file", json_path, words, timeout)


def _words(flags: Mapping[str, Sequence[object] | None]) -> list[str]:
    """The command-line words for these flags and their values. A flag with no values is left out."""
    words = []
    for flag, values in flags.items():
        if values:
            words += [flag, *map(str, values)]
    return words


def _run(script: str, description: str, path: Path, words: list[str], timeout: int) -> ValidationResult:
    """Runs a drop-in script on the file at `path`, in a process of its own. Valid if it exits with 0."""
    if not path.exists():
        return validate_file_exists(path, description)
    command = [sys.executable, "-P", "-m", f"harness.compat.{script}", *words]
    try:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        return ValidationResult(False, f"Validation timed out after {timeout}s", command=shlex.join(command))
    message = (done.stdout + done.stderr).strip()
    return ValidationResult(not done.returncode, message, None, done.stdout, done.stderr, shlex.join(command))
