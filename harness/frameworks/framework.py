"""What every test framework provides."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

from harness.core.model import FrameworkTest
from harness.core.spec import DiscoverSpec, Layer


class Listed(NamedTuple):
    """One test that a framework has listed."""

    name: str
    keys: Layer  # the case keys that run it; tests may share one table, and differ only in `variables`
    test: FrameworkTest
    variables: dict[str, str] | None = None
    file: str = ""  # that declares it, if the framework knows
    line: int = 0


class Framework:
    """Describes the command that lists the tests of one `[[discover]]` table, and reads its answer. It runs nothing."""

    spec_type: ClassVar[type[DiscoverSpec]] = DiscoverSpec  # a plugin's has the key that names the framework
    # Where that command leaves its answer, in its case's folder. Without one, `tests` reads the framework's own files.
    listing_file: ClassVar[str] = ""

    def __init__(self, spec: DiscoverSpec, table: Layer, suite: Path) -> None:
        """`table` has the case keys that the user gave. Raises HarnessError if they do not suit the framework."""
        self._spec = spec
        self._table = table
        self._suite = suite

    def listing_keys(self) -> Layer:
        """The case keys of the command that lists the tests."""
        raise NotImplementedError

    def tests(self, listing: str, values: Mapping[str, str]) -> Iterator[Listed]:
        """The tests in that command's answer. `values` fills placeholders. Raises HarnessError if it has no test."""
        raise NotImplementedError

    def completed(self, table: Layer) -> Layer:
        """The keys of one test, with the defaults that depend on what its overrides have set."""
        return table

    def whole(self) -> Listed | None:
        """One case for all the tests, for a machine that cannot list them. None if the framework has no such thing."""
        return None

    def name_in_suite(self, test: str) -> str:
        """The name of a test's case. The table's `name`, if it has one, goes in front."""
        prefix = self._table.get("name")
        return f"{prefix}/{test}" if prefix else test
