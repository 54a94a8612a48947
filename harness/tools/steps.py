"""All the runs of a case under its tool: one set for each warm-up and sample, with what each must deliver."""

from pathlib import Path

from msgspec.structs import replace

from harness.core.check_keys import MetricCheck
from harness.core.model import Asked, Run
from harness.core.spec import CaseSpec
from harness.tools.options import values_of
from harness.tools.tool import Tool

_RANK_FLAGS = ("-n", "-np", "--np", "--ntasks")
_RANK_LAUNCHERS = ("mpirun", "mpiexec", "srun", "orterun", "prterun", "flux", "aprun")


def runs_of(tool: Tool, spec: CaseSpec, folder: Path) -> list[Run]:
    """The last sample is in the case's own folder, where the other checks look."""
    metrics = [check for check in spec.check if isinstance(check, MetricCheck)]
    warmups = [f"warmup-{turn + 1}" for turn in range(max((check.warmup for check in metrics), default=0))]
    samples = [f"sample-{turn}" for turn in range(1, max((check.samples for check in metrics), default=1))]
    return [
        replace(
            run,
            name="/".join(filter(None, [label, run.name])),
            asked=run.asked and _for_case(run.asked, spec),
            is_repetition=run.is_repetition or bool(label),
            is_warmup=label in warmups,
        )
        for label in (*warmups, *samples, "")
        for run in tool.runs(spec, folder / label)
    ]


def _for_case(asked: Asked, spec: CaseSpec) -> Asked:
    kinds = tuple(kind for kind in asked.kinds if kind not in spec.may_lack)
    return replace(asked, kinds=kinds, possible=(*asked.possible, *spec.may_lack), ranks=ranks_of(spec))


def ranks_of(spec: CaseSpec) -> int:
    """`-n` means something else to a launcher such as `nice`."""
    if spec.ranks:
        return spec.ranks
    for at, word in enumerate(spec.launcher):
        if Path(word).name.startswith(_RANK_LAUNCHERS):
            return next((int(value) for value in values_of(spec.launcher[at:], *_RANK_FLAGS) if value.isdecimal()), 1)
    return 1
