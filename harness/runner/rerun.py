"""The commands that a user can type to run one case again."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from harness.core.files import short_path
from harness.core.keys import Words
from harness.core.model import NO_CELL, Case
from harness.runner.options import Options
from harness.suite.load import case_files_suite


class Rerun:
    """Words the command for one case, with those of the run's options that affect the case."""

    def __init__(self, task: str, options: Options) -> None:
        self._task = task
        self._options = options
        self._program = own_command()
        self._case_files = {case_files_suite(name): folder for name, folder in options.selection.case_files.items()}

    def command_for(self, case: Case) -> str:
        selection, target, slurm = self._options.selection, self._options.target, self._options.schedule.slurm
        glob = case.name + NO_CELL if case.shares_name_with_matrix else case.name
        if selection.program:
            words = ["run", "--timeout", f"{selection.program.timeout:g}"]
        elif selection.ctest and not case.file:
            ctest_args = [f"--ctest-arg={word}" for word in selection.ctest_args]
            words = [self._task, "--ctest", str(selection.ctest), *ctest_args, "--match", glob]
        elif folder := self._case_files.get(case.suite.name):
            words = [self._task, f"--{case.suite.name}", str(folder), "--match", glob]
        else:
            suite = case.suite.name if case.suite.name in selection.suites else short_path(case.suite.folder)
            words = [self._task, "--suite", suite, "--match", glob]
        for name, value in selection.variables.items():
            if name in case.suite.variables:
                words += ["--var", f"{name}={value}"]
        if target.tool and (selection.program or case.spec.tool != "none"):
            words += ["--tool", target.tool]
        if target.device:
            words += ["--device", target.device]
        if target.live:
            words.append("--live")
        if slurm is not None and self._task == "regress":
            words += ["--slurm", *(f"--slurm-arg={word}" for word in slurm)]
        if selection.program:
            words += ["--", *selection.program.command]
        return shlex.join([*self._program, *words])


def own_command() -> Words:
    """How to start the harness from the user's shell, where our virtual environment may not be active."""
    script = Path(sys.executable).with_name("gpu-harness")
    if not script.exists():
        return (sys.executable, "-m", "harness")
    is_on_path = shutil.which(script.name) == str(script) and "GPU_HARNESS_BOOTSTRAP" not in os.environ
    return (script.name if is_on_path else short_path(script),)
