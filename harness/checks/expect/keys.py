"""The keys of the check `expect`. docs/checks.md says what each means."""

from harness.checks.check import FileSpec
from harness.checks.wanted import Bounds, Wanted
from harness.core.keys import Count, Domain, Globs, Words


class ExpectSpec(FileSpec, frozen=True, tag="expect"):
    # Which records it selects.
    domain: Domain | None = None
    category: Globs = ""
    name: Globs = ""
    depth: Count | Bounds | None = None
    where: dict[str, Wanted] = {}

    # What it requires of them.
    absent: bool = False
    count: Count | Bounds | None = None
    order: Words = ()
    inside: str = ""
    each: dict[str, Wanted] = {}
    some: dict[str, Wanted] = {}
    sum: float | Bounds | None = None

    @property
    def wants_none(self) -> bool:
        return self.absent or self.count == 0
