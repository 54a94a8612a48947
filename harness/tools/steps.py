"""Lists all the steps of a case under its tool: one set for each warm-up and for each sample."""

from pathlib import Path

from msgspec.structs import replace

from harness.core.model import Deliverables, Step
from harness.core.spec import CaseSpec
from harness.tools.options import values_of
from harness.tools.tool import Tool

_RANK_FLAGS = ("-n", "-np", "--np", "--ntasks")
_RANK_LAUNCHERS = ("mpirun", "mpiexec", "srun", "orterun", "prterun", "flux", "aprun")


def steps_of(tool: Tool, spec: CaseSpec, folder: Path) -> list[Step]:
    """Each warm-up and sample gets a subfolder, but the last sample uses `folder` itself, where all checks look."""
    repetitions = [check.repetitions() for check in spec.check]
    warmup_count = max((warmups for warmups, _ in repetitions), default=0)
    sample_count = max((samples for _, samples in repetitions), default=1)
    warmups = [f"warmup-{number}" for number in range(1, warmup_count + 1)]
    earlier_samples = [f"sample-{number}" for number in range(1, sample_count)]
    return [
        replace(
            step,
            name="/".join(filter(None, [subfolder, step.name])),
            deliverables=_for_case(step.deliverables, spec) if step.deliverables else None,
            is_repetition=step.is_repetition or bool(subfolder),
            is_warmup=subfolder in warmups,
        )
        for subfolder in (*warmups, *earlier_samples, "")
        for step in tool.steps(spec, folder / subfolder)
    ]


def _for_case(deliverables: Deliverables, spec: CaseSpec) -> Deliverables:
    kinds = tuple(kind for kind in deliverables.kinds if kind not in spec.may_lack)
    return replace(deliverables, kinds=kinds, possible=(*deliverables.possible, *spec.may_lack), ranks=ranks_of(spec))


def ranks_of(spec: CaseSpec) -> int:
    """How many processes the case starts: its `ranks`, or else the `-n` of an MPI launcher, or else one."""
    if spec.ranks:
        return spec.ranks
    for at, word in enumerate(spec.launcher):
        if Path(word).name.startswith(_RANK_LAUNCHERS):
            return next((int(value) for value in values_of(spec.launcher[at:], *_RANK_FLAGS) if value.isdecimal()), 1)
    return 1
