"""The task `fuzz` on the console: prints each failure as it is found, and then a total."""

import shlex

from harness.cli.console import Console
from harness.cli.declaration import Values
from harness.cli.signals import Interruptions
from harness.commands import fuzz as fuzz_command
from harness.core.model import ExitCode
from harness.core.text import counted
from harness.runner.options import Schedule
from harness.runner.rerun import own_command
from harness.tools.fuzzer import FuzzOptions


def fuzz(values: Values) -> int:
    jobs = values.jobs or Schedule().jobs
    options = FuzzOptions(
        values.seconds, values.seed, values.out, jobs, values.macro, values.with_known, values.fail_fast
    )
    fuzzer = fuzz_command.find_fuzzer(options)
    failures = 0
    with Interruptions() as interruptions, Console(interruptions.stop) as console:
        for finding in fuzz_command.fuzz(fuzzer, jobs, console, interruptions.stop):
            text = "\n  ".join([f" {finding.message}", *finding.detail.splitlines()])
            if finding.level == "error":
                console.say(text, "ERROR", "bold red")
                return ExitCode.UNUSABLE
            if finding.is_red:
                failures += 1
                console.say(text, "FAIL", "bold red")
            else:
                console.say(text, f"{finding.level}:", "dim")
        seeds, agreed = counted(fuzzer.seeds, "seed"), counted(fuzzer.instructions, "instruction")
        console.say(f"{counted(failures, 'failure')} in {seeds} from {options.first_seed} on; {agreed} agreed")
        if failures:
            console.say(f"Run them again with: {shlex.join([*own_command(), 'regress', '--suite', str(options.out)])}")
    return interruptions.exit_code(ExitCode.FAILED if failures else ExitCode.PASSED)
