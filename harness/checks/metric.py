"""The check `metric`: a number from each sample of a case, whose median must keep to bounds or to its baseline."""

import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from harness.checks import baseline
from harness.checks.check import FileSpec, Platforms, Refused, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import EVERY_EVENT, AuditedCase, Probe, Rewrite
from harness.checks.record_damage import RecordDamage
from harness.checks.step_files import CONSOLES, StepFiles
from harness.core.errors import CannotFail, HarnessError
from harness.core.files import short_path
from harness.core.model import Checked, Finding
from harness.core.text import counted, without_colours
from harness.tools import TOOLS
from harness.traces.record import BadTrace, Kind
from harness.traces.source import read_whole
from harness.traces.trace import is_named

_WALL_TIME = "wall_time"
_REDUCERS: dict[str, Callable[[Sequence[float]], float]] = {
    "sum": math.fsum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
}


class MetricSpec(FileSpec, frozen=True, tag="metric"):
    name: Annotated[str, Meta(pattern=r"^\w[\w.+/ -]*\Z")]
    counter: str = ""
    duration: str = ""
    regex: str = ""
    reduce: Literal["sum", "mean", "median", "min", "max"] = "sum"
    min: float | None = None
    max: float | None = None
    tolerance: Annotated[float, Meta(ge=0, le=100)] | None = None
    better: Literal["", "lower", "higher"] = ""
    baseline: str = ""
    per: Platforms = ()
    samples: Annotated[int, Meta(ge=1, le=1000)] = 1
    warmup: Annotated[int, Meta(ge=0, le=1000)] = 0

    def repetitions(self) -> tuple[int, int]:
        return self.warmup, self.samples


class Metric(TraceCheck[MetricSpec]):
    spec_type = MetricSpec

    def validate(self) -> None:
        spec = self.spec
        if sum(map(bool, (spec.counter, spec.duration, spec.regex))) != 1:
            raise HarnessError(f"give the metric '{spec.name}' one of `counter`, `duration` and `regex`")
        if spec.regex and not re.compile(spec.regex).groups:
            raise HarnessError(f"the `regex` of the metric '{spec.name}' needs a group around the number, as in (\\S+)")
        if spec.min is None and spec.max is None and spec.tolerance is None:
            raise CannotFail(f"the metric '{spec.name}' could never fail; give it `min`, `max` or `tolerance`")
        if spec.tolerance is None and (spec.better or spec.baseline or spec.per):
            raise HarnessError(f"the metric '{spec.name}' needs `tolerance` to be held against a baseline")
        if TOOLS[self.platform.tool].is_simulator and (spec.samples > 1 or spec.warmup):
            raise HarnessError("a simulator gives the same numbers every time; remove `samples` and `warmup`")
        if spec.duration:
            self._require_real_times(f"the `duration` of the metric '{spec.name}'")
        if not spec.regex and spec.duration != _WALL_TIME:
            super().validate()
        self._variants(spec.per)

    @property
    def reads_tools_trace(self) -> bool:
        return not (self.spec.file or self.spec.regex or self.spec.duration == _WALL_TIME)

    @property
    def golden(self) -> Path | None:
        if self.spec.tolerance is None:
            return None
        default = f"{self.case.slug}.{re.sub(r'[ /]', '_', self.spec.name)}.baseline"
        return self._golden_path(self.spec.baseline or default, "", self._variants(self.spec.per))

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        samples, seen = self._measure(finished)
        median, name = statistics.median(samples), self.spec.name
        finished.metrics[name] = median
        spread = ""
        if len(samples) > 1:
            finished.metrics[f"{name}.spread"] = max(samples) - min(samples)
            spread = f"the median of {counted(len(samples), 'sample')}, from {min(samples):.6g} to {max(samples):.6g}"
            yield Finding("metric", f"{name} is {median:.6g}, {spread}", level="note")
        yield Checked(self.spec.kind, seen)
        if self.spec.min is not None and median < self.spec.min:
            yield Finding("metric", f"{name} is {median:.15g}, below its minimum of {self.spec.min:.15g}", spread)
        if self.spec.max is not None and median > self.spec.max:
            yield Finding("metric", f"{name} is {median:.15g}, above its maximum of {self.spec.max:.15g}", spread)
        if self.golden and finished.with_goldens:
            blessed = baseline.load(self.golden)
            finished.baselines |= blessed
            yield from baseline.compare(
                self.golden, blessed, {name: median}, self.spec.tolerance or 0, "metric", self.spec.better
            )

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        if self.spec.regex:
            logs = audited.own(
                [log for step in audited.finished.steps for log in step.files(self.spec.file or CONSOLES)]
            )
            if not logs:
                return
            for description, number in (("its number zeroed", "0"), ("its number made huge", "9" * 18)):
                rewrites = dict.fromkeys(logs, _with_number(self.spec.regex, number))
                yield Probe(description, rewrites, allowed_by="its bounds")
        elif self.spec.duration != _WALL_TIME:
            for action in ("inflate", "deflate"):
                yield Probe(EVERY_EVENT[action], record_damage=RecordDamage(action), allowed_by="its bounds")

    def learn(self, repeats: Sequence[FinishedCase]) -> tuple[str, list[str]]:
        medians = [statistics.median(self._measure(finished)[0]) for finished in repeats]
        middle, name = statistics.median(medians), self.spec.name
        for median in medians:
            is_gain = baseline.is_gain(median, middle, self.spec.better)
            if not is_gain and (change := baseline.drift(median, middle, self.spec.tolerance or 0)):
                raise Refused(f"in one run {name} is {change} the others; raise `samples` or `tolerance`")
        return baseline.render({name: middle}, self.platform.tool), []

    def _measure(self, finished: FinishedCase) -> tuple[list[float], int]:
        """Returns the value of each sample, and how many records they were computed from."""
        steps = [files for files in finished.steps if not files.step.is_warmup][-self.spec.samples :]
        if len(steps) > 1 and self.spec.file and steps[0].files(self.spec.file) == steps[1].files(self.spec.file):
            raise HarnessError(f"each sample overwrites '{self.spec.file}'; measure the console or the tool's trace")
        samples = [self._values(step) for step in steps]
        return [_REDUCERS[self.spec.reduce](values) for values in samples], sum(map(len, samples))

    def _values(self, step: StepFiles) -> list[float]:
        """The numbers of one sample, before `reduce`. Raises BadTrace if there are none, or one is not finite."""
        spec = self.spec
        if spec.duration == _WALL_TIME:
            return [step.outcome.wall_seconds]
        if spec.regex:
            values = [value for file in step.files(spec.file or CONSOLES) for value in self._printed(file)]
        else:
            values = self._traced(step)
        if not values or not math.isfinite(sum(map(abs, values))):
            source = spec.counter or spec.duration or spec.regex
            found = "a value that is not finite" if values else "nothing"
            raise BadTrace(f"the metric '{spec.name}': '{source}' matches {found} in {short_path(step.folder)}")
        return values

    def _traced(self, step: StepFiles) -> list[float]:
        """The values of the named counter, or the nanoseconds of each record with the name in `duration`."""
        records = [record for _, record in step.records(self.spec.file)]
        if self.spec.counter:
            counters = [record for record in records if record.kind in (Kind.COUNTER, Kind.PROFILE)]
            return [one.value for one in counters if one.value is not None and is_named(one, self.spec.counter)]
        timed = [record for record in records if record.is_timed and record.value is None]
        return [one.end - one.start for one in timed if is_named(one, self.spec.duration)]

    def _printed(self, file: Path) -> Iterator[float]:
        """Yields each number that `regex` finds in the file."""
        for number, line in enumerate(without_colours(read_whole(file).decode(errors="replace")).splitlines(), 1):
            for found in re.finditer(self.spec.regex, line):
                try:
                    yield float(found[1] or "")
                except ValueError:
                    raise BadTrace(f"{short_path(file)}:{number}: {found[1]!r} is not a number") from None


def _with_number(regex: str, number: str) -> Rewrite:
    """A rewrite that puts the number in place of the regex's first group, in every line."""

    def changed(line: str) -> str:
        found = re.search(regex, line)
        return line[: found.start(1)] + number + line[found.end(1) :] if found else line

    return lambda data: "\n".join(map(changed, data.decode(errors="replace").split("\n"))).encode()
