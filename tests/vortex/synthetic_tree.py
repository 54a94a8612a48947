"""A synthetic Vortex tree. Its Makefiles call each other as the real ones do, but its simulators are lines of text."""

import textwrap

BLACKBOX = """\
    #!/bin/sh
    root=$(dirname "$0")/..
    for option; do
      value=${option#*=}
      case $option in
        --driver=*) driver=$value ;;
        --app=*) app=$value ;;
        --args=*) export OPTS="$value" ;;
        --cores=*) CONFIGS="$CONFIGS -DVX_CFG_NUM_CORES=$value" ;;
        --perf=*) CONFIGS="$CONFIGS -DPERF_ENABLE" ;;
        --scope) export SCOPE=1 ;;
      esac
    done
    export CONFIGS
    [ -d "$app" ] || app=$root/tests/regression/$app
    make -s -C "$root/sw/runtime/stub" && make -s -C "$root/sw/runtime/$driver" || exit
    echo "Running: make -C $app run-$driver"
    make -s -C "$app" "run-$driver"
    """
SIMULATOR = """\
    include ../../../config.mk
    all:
    \t@echo DRIVER $(CONFIGS) $(if $(SCOPE),scope) | tee -a $(VORTEX_HOME)/../builds >../libvortex-DRIVER.so
    \t@cat $(VORTEX_HOME)/SOURCE >>../libvortex-DRIVER.so
    \t@! grep error ../libvortex-DRIVER.so >&2
    """
STANDALONE = """\
    include ../../config.mk
    all:
    \t@echo standalone simx $(CONFIGS) | tee -a $(VORTEX_HOME)/../builds >simx
    """
APPS = """\
    include ../../../config.mk
    RUNTIME_ARGS = CONFIGS="$(CONFIGS)"
    VORTEX_KN_PATH ?= ../../../sw/kernel
    all: app
    app: $(VORTEX_HOME)/tests/regression/main.sh
    \t@test "$(CONFIGS)" != -DTYPE=nosuchtype
    \t@echo "echo app $(CONFIGS)" | cat - $< >app
    clean:
    \t@rm -f app
    run-%: app
    \t@$(RUNTIME_ARGS) $(MAKE) -C ../../../sw/runtime/$*
    \t@cat ../../../sw/runtime/libvortex-$*.so
    \t@VORTEX_DRIVER=$* sh app $(OPTS)
    """
# Its arguments are the instructions and cycles of simx and then of rtlsim, or `fail`, or `meet FOLDER`.
APP = """\
    case $1 in
      fail) exit 1 ;;
      meet) touch "$2/$$"; until [ "$(ls "$2" | wc -l)" = 2 ]; do sleep 0.02; done ;;
      quiet) exit 0 ;;
      ?*) [ "$VORTEX_DRIVER" = simx ] || shift 2; echo "PERF: instrs=$1, cycles=$2" ;;
    esac
    echo PASSED!
    """
CONFIGURED = {
    "ci/blackbox.sh": BLACKBOX,
    "sw/runtime/stub/Makefile": "all:\n\t@touch ../libvortex.so\n",
    "sw/runtime/simx/Makefile": SIMULATOR.replace("DRIVER", "simx").replace("SOURCE", "sim/simx/core.cpp"),
    "sw/runtime/rtlsim/Makefile": SIMULATOR.replace("DRIVER", "rtlsim").replace("SOURCE", "hw/rtl/core.sv"),
    "sim/simx/Makefile": STANDALONE,
    "tests/regression/common.mk": APPS,
    "tests/regression/Makefile": "run-%:\n\t@$(MAKE) -C tensor $@\n\t@$(MAKE) -C demo $@\n",
    "tests/regression/demo/Makefile": "include ../common.mk\n",
    "tests/regression/tensor/Makefile": "CONFIGS += -DTENSOR\ninclude ../common.mk\n",
    "tests/kernel/Makefile": "run-simx:\n\t@cat ../../sim/simx/simx\n",
}
SOURCES = {"sim/simx/core.cpp": "first simx\n", "hw/rtl/core.sv": "first rtl\n", "tests/regression/main.sh": APP}


class SyntheticTree:
    def __init__(self, root, xlen=32):
        self.sources, self.build, self._log = root / "vortex", root / "vortex-build", root / "builds"
        _write(self.sources, CONFIGURED | SOURCES)
        settings = f"VORTEX_HOME ?= {self.sources}\nXLEN ?= {xlen}\nTOOLDIR ?= {root}/tools\n"
        _write(self.build, CONFIGURED | {"config.mk": settings + "THIRD_PARTY_DIR ?= $(VORTEX_HOME)/third_party\n"})
        (self.build / "ci/blackbox.sh").chmod(0o755)

    def new_builds(self):
        """The simulators that make has built since the last call."""
        builds = sorted(self._log.read_text().splitlines()) if self._log.exists() else []
        self._log.unlink(missing_ok=True)
        return builds


def _write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
