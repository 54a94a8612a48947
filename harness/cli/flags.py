"""Every flag, with its help and the conversion of its text."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from harness.cli.declaration import Flag
from harness.core.errors import HarnessError
from harness.core.keys import Domain, Mode
from harness.core.model import GPU_SIM, Shard
from harness.core.registry import Registry
from harness.core.text import printable, suggest


def _whole_number(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isdecimal() and len(text) < 8 and int(text) >= least):
            raise ValueError(f"a whole number of at least {least}")
        return int(text)

    return convert


def _seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ValueError("a number of seconds above 0")
    return value


def _fraction(text: str) -> float:
    if not re.fullmatch(r"\d{0,3}\.?\d+", text, re.ASCII):
        raise ValueError("a fraction, such as 0.05 for 5%")
    return float(text)


def _shard(text: str) -> Shard:
    parts = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text, re.ASCII)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise ValueError("I/N with I from 1 to N, such as 2/4")
    return Shard(int(parts[1]), int(parts[2]))


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError("NAME=VALUE")
    return name, value


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def _mode(text: str) -> str:
    if text not in get_args(Mode):
        raise HarnessError(f"unknown --mode '{text}'; {suggest(text, get_args(Mode))}")
    return text


def _device(text: str) -> str:
    if text not in ("gpu", GPU_SIM):
        raise ValueError(f"gpu or {GPU_SIM}")
    return text


def _domains(text: str) -> list[str]:
    names = text.split(",")
    for name in names:
        if name not in get_args(Domain):
            raise HarnessError(f"unknown --expect '{name}'; {suggest(name, get_args(Domain))}")
    return names


def out(default: str) -> Flag:
    return Flag("out", f"The folder for reports and logs. Default: {default}.", convert=Path, default=default)


def plain_path(name: str, help_: str) -> Flag:
    return Flag(name, help_, convert=Path, takes_plain_words=True)


# For each framework whose case files need no suite, the help of its flag --FRAMEWORK-cases.
CASE_FILE_FLAGS: Registry[str] = Registry("case file flags", {})

VAR = Flag("var", "NAME=VALUE for one of the suite's [vars]. Repeatable.", "list", _variable)
SELECTION = (
    Flag("suite", "A suite's name or folder. Repeat it for more.", "list"),
    Flag("ctest", "The folder of a CMake build, whose CTest tests then need no suite.", convert=Path),
    Flag("ctest_arg", "A further option for listing them, as in --ctest-arg=-CRelease. Repeatable.", "list"),
    *(Flag(f"{framework}_cases", help_, convert=Path) for framework, help_ in CASE_FILE_FLAGS.items()),
    Flag("match", "Only cases whose name matches this glob, with * and ?. Repeatable.", "list"),
    Flag("tag", "Only cases with this tag. Repeat it for any of several.", "list"),
    Flag("exclude_tag", "Leave out cases with this tag. Repeatable.", "list"),
    Flag("changed_since", "Leave out cases whose `touches` match no file that has changed since this git revision."),
    VAR,
)
SHARD = Flag("shard", "I/N: run only the Ith of N parts of the selection, counted from 1.", convert=_shard)
FAILED = Flag("failed", "Only the cases that failed or did not finish in the last run with this --out.", "switch")

DEVICE = Flag(
    "device", "gpu-sim: use the simulated GPU wherever a real one would be used. gpu: never use it.", convert=_device
)
TARGET = (
    Flag(
        "tool", "Trace with this tool in place of the one that a case names: builtin, roctracer, rocprof or rocprofv3."
    ),
    DEVICE,
    Flag("live", "Make it an error when a case would be skipped or replayed.", "switch"),
)

PROGRAM = (
    Flag(
        "command",
        "The program and its arguments. Write them after --, and leave this flag out.",
        "list",
        takes_rest=True,
    ),
    Flag("tool", "The tool to run it under, or none. Default: hip-trace."),
    DEVICE,
    Flag("timeout", "Stop it after this many seconds. Default: 300.", convert=_seconds, default="300"),
)

JOBS = Flag("jobs", "How many cases run at once. Default: one per core.", convert=_whole_number(1))
REPEAT = Flag(
    "repeat", "Run every case this many times. bless learns from them what varies.", "value", _whole_number(1), "1"
)
RETRIES = Flag(
    "retries",
    "Retry a failed case up to this many times. A pass on retry is reported as flaky.",
    "value",
    _whole_number(0),
)
DRY_RUN = Flag("dry_run", "Show the changes and write no golden. Exit with 1 if there are any.", "switch")
GDB_ARG = Flag("gdb_arg", "Words for the debugger, in place of -ex run. Write them after --.", "list", takes_rest=True)
FAIL_FAST = Flag("fail_fast", "Start no further case after the first failure.", "switch")
MAX_TIME = Flag("max_time", "Stop the run after this many seconds. Unfinished cases are errors.", convert=_seconds)
SLURM = (
    Flag("slurm", "Run each case as a Slurm job. --jobs says how many at once.", "switch"),
    Flag("partition", "The Slurm partition."),
    Flag("account", "The Slurm account."),
    Flag("slurm_arg", "A further option for srun, as in --slurm-arg=--time=10. Repeatable.", "list"),
)

JUNIT = Flag("junit", "Write a copy of junit.xml to this file.", convert=Path)
LABEL = Flag("label", "Names this run's platform, such as a GPU model, for merged reports.", convert=_one_line)
COMMIT = Flag("commit", "The commit under test. Default: what git or the CI service says.", convert=_one_line)
HISTORY = Flag(
    "history", "A history file, to add the results to. It says whether a red case is new or flaky.", convert=Path
)
SEED = Flag("seed", "Chooses what is damaged. The same seed chooses the same.", "value", _whole_number(0), "0")
RUNS = Flag("run", "The --out folder of a run. The flag may be left out.", "list", Path, takes_plain_words=True)
PAGE = Flag("page", "Also write a page with plots to this file.", convert=Path)
BISECT = (
    Flag("good", "A commit at which the case passes."),
    Flag("bad", "A later commit at which it is red. Default: HEAD.", default="HEAD"),
    Flag("suite", "The name or folder of the suite, which must be in the repository.", "list"),
    Flag("match", "The name of the case.", "list"),
    VAR,
    Flag("build", "A shell command to run at the top of each commit first. If it fails, the commit is skipped."),
    Flag("out", "The folder for the results of each try. Default: a new temporary one.", convert=Path),
)
DIFF = (
    plain_path("before", "A trace, a case's folder or a results folder."),
    plain_path("after", "The same of a later run."),
    Flag(
        "fail_slower", "Exit with 1 if anything is slower by more than this fraction, such as 0.05.", convert=_fraction
    ),
)
HISTORY_TASK = (
    Flag("db", "The history file. It is created if there is none.", convert=Path),
    Flag("match", "Report only cases whose name matches this glob. Repeatable.", "list"),
    Flag("branch", "Report only the runs of this branch.", convert=_one_line),
    Flag("add_only", "Add the runs, and report nothing.", "switch"),
)

COMPARISON = (
    plain_path("golden", "What is expected: a golden file, a raw trace or a run's folder."),
    plain_path("actual", "What happened: a raw trace, a run's folder or a golden file."),
    Flag("mode", "events, count, order, exact or at_most. Default: order.", convert=_mode, default="order"),
    Flag("only", "Compare only events whose name matches this glob. Repeatable.", "list"),
    Flag("ignore", "Leave out events whose name matches this glob. Repeatable.", "list"),
    Flag("any_count", "Events that match this glob must occur, however often. Repeatable.", "list"),
    Flag("elf", "The kernel's ELF file, to name the function and source line of each PC.", convert=Path),
)
LOGS = Flag("log", "A log or a results folder. The flag may be left out.", "list", Path, takes_plain_words=True)
FUZZING = (
    Flag("seconds", "Start no further seed after this long. Default: 60.", convert=_seconds, default="60"),
    Flag("seed", "The first seed. The next ones count up. Default: 1.", "value", _whole_number(0), "1"),
    Flag("out", "The suite that gets the failing kernels. Default: build/fuzz.", convert=Path, default="build/fuzz"),
    Flag("macro", "A macro for building the simulators, as in --macro=-DNUM_THREADS=8. Repeatable.", "list"),
    Flag("with_known", "Also generate what the simulators are known to execute differently.", "switch"),
    Flag("fail_fast", "Start no further seed after the first failure.", "switch"),
)
VERIFICATION = (
    plain_path("path", "A trace file, a tool's output folder or a case's folder."),
    Flag("expect", "A kind of record that the tool was asked for, such as kernel. Repeatable.", "list", _domains),
    Flag("ranks", "How many processes must have left a trace.", "value", _whole_number(1), "1"),
    Flag("log", "The run's console output, if it is not in the folder. Repeatable.", "list", Path),
    Flag("strict", "Fail on what is only doubtful, such as overlapping kernels.", "switch"),
)
FILE = plain_path("file", "A trace file, or a run's folder.")
JSON = Flag("json", "Print JSON in place of a table.", "switch")
TO = Flag("to", "The format to write: csv or perfetto.", default="csv")
OUTPUT = Flag("output", "The file to write.", convert=Path)
FOLDER = plain_path("folder", "Where to write the suite, such as suites/NAME.")
ADD = Flag("add", "Also write a file that runs it from nox, invoke, github or jenkins. Repeatable.", "list")
CMAKE_BUILD = Flag("ctest", "The CMake build whose tests the suite runs. Default: the project's newest.", convert=Path)
