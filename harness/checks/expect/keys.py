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
    def only_counts(self) -> bool:
        """Whether it needs only the kind, category and name of each record."""
        needs_more = self.where or self.order or self.inside or self.each or self.some
        return not needs_more and self.depth is None and self.sum is None

    @property
    def wants_none(self) -> bool:
        return self.absent or self.count == 0
