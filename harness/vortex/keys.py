"""The keys of the table `vortex`. docs/vortex.md says what each means."""

from typing import Literal

from harness.core.keys import Seconds, Table, Words

Generation = Literal["2.2", "2.x", "3.0"]
Driver = Literal["simx", "rtlsim", "opae", "xrt", "gpu"]

SHAPE_KEYS = ("clusters", "cores", "warps", "threads")
SWITCH_KEYS = ("l2cache", "l3cache", "scope")
COMPILER_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "PATH")  # of `env`, they alone reach a cached build


class VortexSpec(Table, frozen=True):
    """The table `vortex` of a case. Numbers and switches may be text, so that they can hold placeholders."""

    app: str = ""
    args: Words = ()
    random: int | str = ""
    assembly: str = ""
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
    scope: bool | str = False
    configs: Words = ()
    extra_configs: Words = ()
    build_timeout: Seconds = 3600
    in_place: bool = False

    @property
    def drivers(self) -> Words:
        return (self.driver,) if isinstance(self.driver, str) else self.driver

    @property
    def is_assembly(self) -> bool:
        """Whether it runs a kernel in assembly, a random one or the user's, with no host program."""
        return self.random != "" or bool(self.assembly)

    @property
    def shape(self) -> dict[str, int]:
        """The numbers of clusters, cores, warps and threads, as far as the case sets them."""
        return {key: int(getattr(self, key)) for key in SHAPE_KEYS if getattr(self, key) != ""}

    @property
    def caches(self) -> Words:
        """The names of the caches that are switched on."""
        return tuple(key for key in ("l2cache", "l3cache") if _is_on(getattr(self, key)))

    @property
    def has_scope(self) -> bool:
        return _is_on(self.scope)

    @property
    def all_configs(self) -> Words:
        return (*self.configs, *self.extra_configs)

    @property
    def configuration(self) -> str:
        """A key that is the same for cases whose simulators are built alike."""
        return f"{int(self.debug)} {self.macros('3.0')} {self.all_configs} {self.has_scope}"

    def macros(self, generation: Generation) -> Words:
        """The macros for the device's shape, its caches and its counters, as blackbox.sh would define them."""
        prefix = "-DVX_CFG_" if generation == "3.0" else "-D"
        macros = [f"{prefix}NUM_{key.upper()}={size}" for key, size in self.shape.items()]
        macros += [f"{prefix}{cache[:2].upper()}_ENABLE" for cache in self.caches]
        if self.perf != "":
            macros.append("-DPERF_ENABLE")
        return tuple(macros)


def _is_on(switch: bool | str) -> bool:
    return str(switch).lower() == "true"
