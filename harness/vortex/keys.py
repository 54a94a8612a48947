"""The keys of the table `vortex`. docs/vortex.md says what each means."""

from typing import Literal

from harness.core.keys import Seconds, Table, Words

Generation = Literal["2.2", "2.x", "3.0"]
Driver = Literal["simx", "rtlsim", "opae", "xrt", "gpu"]

SHAPE_KEYS = ("clusters", "cores", "warps", "threads")


class VortexSpec(Table, frozen=True):
    """The table `vortex` of a case. Numbers and switches may be text, so that they can hold placeholders."""

    app: str = ""
    args: Words = ()
    target: str = ""
    dir: str = ""
    driver: str | Words = "simx"
    clusters: int | str = ""
    cores: int | str = ""
    warps: int | str = ""
    threads: int | str = ""
    l2cache: bool | str = False
    l3cache: bool | str = False
    debug: int | str = 0
    perf: int | str = ""
    configs: Words = ()
    build_timeout: Seconds = 3600

    @property
    def drivers(self) -> Words:
        return (self.driver,) if isinstance(self.driver, str) else self.driver

    @property
    def shape(self) -> dict[str, int]:
        """The numbers of clusters, cores, warps and threads, as far as the case sets them."""
        return {key: int(getattr(self, key)) for key in SHAPE_KEYS if getattr(self, key) != ""}

    @property
    def configuration(self) -> str:
        """A key that is the same for cases whose simulators are built alike."""
        return f"{int(self.debug)} {self.shape} {self.caches} {self.perf != ''} {self.configs}"

    @property
    def caches(self) -> Words:
        """The names of the caches that are switched on."""
        return tuple(key for key in ("l2cache", "l3cache") if str(getattr(self, key)).lower() == "true")
