"""Asks gdb for the stack of every thread of a process, and words its answer for a report."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from harness.core.text import shorten

_MOST_FRAMES = 64
_MOST_NAMED_THREADS = 8
_TICK = 0.1
_SETTINGS = (
    "set auto-load off",  # it would run scripts that lie beside the app
    "set debuginfod enabled off",
    "set print frame-arguments none",  # an argument may be a secret
    "set print entry-values no",
    "set width 0",
)
_THREAD = re.compile(r'Thread \d+ \(.*?\b(?:LWP|process) (\d+)\)?(?: "(.*)")?.*\):')
_FRAME = re.compile(r"#\d+ +(?:0x\w+ in (?!\?\?))?(.*)")  # only a frame with no name keeps its address
_ARGUMENTS = re.compile(r" \((?:[^()]*=\.\.\.)?\)(?= at | from |$)")
_HANDLER_CALLED = "<signal handler called>"
_REFUSAL = re.compile(r"(?m)^ptrace: .*")


def backtrace(gdb: str, pid: int, cwd: Path, must_end: Callable[[], bool], crashed_thread: int = 0) -> list[str]:
    """Lines with the stack of each thread, or one line that says why there is none. The process goes on as before."""
    command = [gdb, "-nx", "-batch", *(f"-iex={setting}" for setting in _SETTINGS), f"-pid={pid}"]
    command.append(f"-ex=thread apply all -ascending -c backtrace {_MOST_FRAMES}")
    try:
        output = _output_of(command, cwd, must_end)
    except OSError as error:
        return [f"no backtrace: cannot start {gdb}: {error.strerror}"]
    if output is None:
        return ["no backtrace: gdb did not finish in time"]
    if lines := _stacks(output, crashed_thread):
        return lines
    reasons = _REFUSAL.findall(output) or output.strip().splitlines() or ["nothing"]
    return [f"no backtrace: gdb said: {shorten(reasons[0], 200)}"]


def _output_of(command: list[str], cwd: Path, must_end: Callable[[], bool]) -> str | None:
    env = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C.UTF-8"}
    with subprocess.Popen(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as gdb:
        while not must_end():
            try:
                return gdb.communicate(timeout=_TICK)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                continue
        gdb.kill()
    return None


def _stacks(output: str, crashed_thread: int) -> list[str]:
    """The crashed thread comes first, and threads with the same stack share one entry."""
    names: dict[int, str] = {}
    stacks: dict[int, list[str]] = {}
    frames: list[str] = []
    for line in output.splitlines():
        if thread := _THREAD.fullmatch(line):
            number = int(thread[1])
            names[number] = f'{number} "{thread[2]}"' if thread[2] else str(number)
            frames = stacks[number] = []
        elif frame := _FRAME.match(line):
            frames.append(shorten(_ARGUMENTS.sub("", frame[1]), 300))

    lines = []
    if frames := stacks.pop(crashed_thread, []):
        lines += [f"thread {names[crashed_thread]}, which crashed:", *_numbered(frames, has_crashed=True)]
    threads_by_stack: dict[tuple[str, ...], list[str]] = {}
    for number, frames in stacks.items():
        threads_by_stack.setdefault(tuple(frames), []).append(names[number])
    for stack, threads in threads_by_stack.items():
        lines += [_heading(threads), *_numbered(list(stack))]
    return lines


def _heading(threads: list[str]) -> str:
    if len(threads) == 1:
        return f"thread {threads[0]}:"
    more = ", ..." if len(threads) > _MOST_NAMED_THREADS else ""
    return f"{len(threads)} threads, {', '.join(threads[:_MOST_NAMED_THREADS])}{more}:"


def _numbered(frames: list[str], has_crashed: bool = False) -> list[str]:
    """A line for each frame. Those of our crash handler are left out."""
    is_cut = len(frames) >= _MOST_FRAMES
    if has_crashed and _HANDLER_CALLED in frames:
        frames = frames[frames.index(_HANDLER_CALLED) + 1 :]
    lines = [f"  #{number} {frame}" for number, frame in enumerate(frames)]
    return [*lines, "  ..."] if is_cut else lines
