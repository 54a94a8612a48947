"""The task `fuzz`: runs random kernels in lockstep, shrinks those that fail, and keeps each as a case."""

import functools
import hashlib
import itertools
import json
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.files import read_text, short_path, write_atomically
from harness.core.model import Finding
from harness.core.text import counted
from harness.execution.link import Link, NoResult
from harness.execution.pool import Pool, Task
from harness.tools.fuzzer import Fuzzer, FuzzOptions
from harness.vortex.kernels.assembly import Assembly
from harness.vortex.kernels.generator import generate
from harness.vortex.kernels.kernel import pieces_in
from harness.vortex.kernels.known import Known, known_in
from harness.vortex.kernels.shrink import shrink
from harness.vortex.kernels.standalone import Standalone
from harness.vortex.kernels.trial import Bench, Failure, Trial
from harness.vortex.keys import VortexSpec
from harness.vortex.tree import HOW_TO_GO_LIVE, find_tree

# Limits for one simulator. A kernel that may only be slow is said to hang once it has had the longest.
_SECONDS_WHILE_SHRINKING = 1
_SECONDS_AT_FIRST = 10
_SECONDS_AT_MOST, _IDLE_SECONDS_AT_MOST = 120, 10
_MOST_LINES_SHOWN = 24


class VortexFuzzer(Fuzzer):
    def __init__(self, options: FuzzOptions) -> None:
        tree = find_tree()
        if not tree:
            raise HarnessError(f"fuzz runs the simulators themselves; {HOW_TO_GO_LIVE}")
        self._options = options
        self._simulators = Standalone(tree, VortexSpec(driver=("simx", "rtlsim"), debug=3, configs=options.configs))
        self._avoided = frozenset() if options.with_known else known_in(self._simulators.isa)
        self.builds = tuple(self._simulators.builds.values())
        options.out.mkdir(parents=True, exist_ok=True)  # a bad path should not wait for the first failure

    def run(self, pool: Pool, work_folders: Mapping[str, str]) -> Iterator[Finding]:
        options = self._options
        if self._avoided:
            names = ", ".join(sorted(self._avoided))
            yield Finding("fuzz", f"known differences are left out, unless you add --with-known: {names}", level="note")
        simulators = self._simulators.as_built(work_folders)
        end = time.monotonic() + options.seconds
        seeds = itertools.count(options.first_seed)
        reported: set[str] = set()

        with tempfile.TemporaryDirectory(prefix="gpu-harness-fuzz-", ignore_cleanup_errors=True) as scratch:

            def task_for(seed: int) -> Task[int]:
                work = functools.partial(_try_seed, simulators, seed, self._avoided, frozenset(reported), Path(scratch))
                return Task(seed, f"seed {seed}", work)

            queue = deque(map(task_for, itertools.islice(seeds, options.jobs)))
            for seed, trial, _ in pool.run(queue, tick=lambda _: None):
                if isinstance(trial, NoResult):
                    if pool.stop_reason:
                        continue
                    raise HarnessError(f"seed {seed}: {trial.reason}")
                self.seeds += 1
                self.instructions += trial.agreed
                if trial.failure and (culprit := _culprit(trial.failure)) not in reported:
                    reported.add(culprit)
                    yield self._keep(trial.failure, culprit, seed)
                if time.monotonic() < end and not (options.fail_fast and reported):
                    queue.append(task_for(next(seeds)))

    def _keep(self, failure: Failure, culprit: str, seed: int) -> Finding:
        """Adds the kernel to the suite in --out. Returns the finding to report."""
        assembly = Assembly(failure.kernel)
        digest = hashlib.sha256(f"{assembly}{self._options.configs}".encode()).hexdigest()[:6]
        name = f"{culprit.lower()}-{digest}"
        file, suite_file = self._options.out / f"{name}.s", self._options.out / "suite.toml"
        suite = read_text(suite_file) if suite_file.exists() else ""
        if not file.exists():
            write_atomically(file, f"# Shrunk from seed {seed}. {failure.finding.message}\n{assembly}".encode())
        if f'"{name}"' not in suite:
            write_atomically(suite_file, f"{suite}\n{self._case_table(name)}".lstrip().encode())

        size = counted(len(assembly.by_pc), "instruction")
        lines = [f"Seed {seed}, shrunk to {size} and kept as {short_path(file)}:"]
        lines += [f"  {line}" for line in str(assembly).splitlines()[:_MOST_LINES_SHOWN]]
        return replace(failure.finding, message=f"{culprit}: {failure.finding.message}", detail="\n".join(lines))

    def _case_table(self, name: str) -> str:
        isa = self._simulators.isa
        configs = f", configs = {json.dumps(self._options.configs)}" if self._options.configs else ""
        return (
            f'[[case]]\nname = "{name}"\ntool = "vortex"\nvortex = {{ assembly = "{name}.s"{configs} }}\n'
            f'requires = {{ vortex = ["{isa.generation}"], xlen = {isa.xlen} }}\ntimeout = 10\n'
        )


def _try_seed(
    simulators: Standalone, seed: int, avoided: frozenset[Known], reported: frozenset[str], scratch: Path, link: Link
) -> Trial:
    """Runs the seed's kernel, without the instructions that were reported, since they would hide all that follows."""
    kernel = generate(seed, simulators.isa, avoided).without(reported)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        bench = Bench(link, simulators, Path(folder))
        agreed, failure = bench.run(kernel, _SECONDS_AT_FIRST)
        if failure and failure.may_be_slow:
            agreed, failure = bench.run(kernel, _SECONDS_AT_MOST, _IDLE_SECONDS_AT_MOST)
        if not failure or _symptom(failure) in reported:
            return Trial(agreed)
        seconds = _SECONDS_WHILE_SHRINKING if failure.finding.kind == "timeout" else _SECONDS_AT_FIRST
        shrunk = shrink(failure, lambda candidate: bench.run(candidate, seconds).failure)
        if shrunk.may_be_slow:
            shrunk = bench.run(shrunk.kernel, _SECONDS_AT_MOST, _IDLE_SECONDS_AT_MOST).failure or failure
        return Trial(agreed, shrunk)


def _symptom(failure: Failure) -> str:
    """The instruction at which the simulators diverged, or else the kind of failure."""
    return failure.history[-1].opcode if failure.history else failure.finding.kind


def _culprit(shrunk: Failure) -> str:
    """The instruction that a shrunk kernel fails for."""
    tested = [piece.opcode for piece in pieces_in(shrunk.kernel.body) if piece.opcode]
    if not tested:
        return _symptom(shrunk)
    if shrunk.finding.kind != "lockstep":  # nothing runs after a crash or a hang
        return tested[-1]
    if not shrunk.history:  # one simulator ended a warp early, and the later instructions only show that
        return tested[0]

    *before, diverged = shrunk.history
    line = Assembly(shrunk.kernel).by_pc.get(int(diverged.pc, 16))
    of_piece = line.pieces[-1].opcode if line and line.pieces else ""
    if of_piece != diverged.opcode:  # a piece's later lines show what its own instruction did
        tested.insert(0, of_piece)
    elif shrunk.has_wrong_result and shrunk.kernel.isa.operations[of_piece].form != "load":
        return of_piece
    # It only shows what an earlier instruction did to a register or to memory.
    executed = {instruction.opcode for instruction in before}
    return next((opcode for opcode in tested if opcode in executed), diverged.opcode)
