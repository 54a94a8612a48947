"""The built-in HSA and HIP tracers, which are generated from the installed runtime's headers."""

import glob
import os
from pathlib import Path

from harness.core.errors import Unavailable
from harness.core.files import PACKAGE, module_command
from harness.core.model import Build
from harness.machine.compiler import describe_build, find_compiler
from harness.machine.runtime import Runtime

_HERE = Path(__file__).resolve().parent
_FLAGS = ["-std=c++17", "-fvisibility=hidden", "-shared", "-fPIC", "-pthread", "-I."]


def tracer_build(runtime: Runtime) -> Build:
    compiler, output = find_compiler("c++"), "libgpu_harness_tracer.so"
    generate = module_command("harness.device.tracer.generate", runtime.include)
    source = _HERE / "tracer.cpp"
    # hsa_shut_down unloads its tools while our wrapper for it is still on the stack.
    compile_ = [*compiler, *_FLAGS, *runtime.compile_flags, str(source), "-o", output, "-Wl,-z,nodelete"]
    inputs = _inputs(compiler, runtime, [source, _HERE / "generate.py"])
    return describe_build("built-in tracer", output, [generate, compile_], inputs=inputs)


def require_hip_headers(runtime: Runtime) -> Path:
    """Their folder. Raises Unavailable if they are not installed beside the runtime."""
    headers = Path(runtime.include, "hip")
    if not (headers / "hip_runtime_api.h").exists():
        raise Unavailable(f"HIP's headers are not in {headers}; install hipcc, or set ROCM_PATH to a ROCm that has HIP")
    return headers


def hip_tracer_build(runtime: Runtime) -> Build:
    headers = require_hip_headers(runtime)
    compiler, output = find_compiler("c++"), "libgpu_harness_hip_tracer.so"
    header_flags = ["-D__HIP_PLATFORM_AMD__", *runtime.compile_flags]
    generate = module_command("harness.device.tracer.generate_hip", runtime.include, *header_flags)
    # As one unit, which parses the headers once and so takes half the time.
    sources = [word for source in sorted(_HERE.glob("hip/*.cpp")) for word in ("-include", str(source))]
    # A wrapper finds the runtime's function by its own symbol, so its address must be its own and not the app's stub.
    link_flags = ["-Wl,-z,nodelete", "-Wl,-Bsymbolic-functions", "-ldl"]
    compile_ = [*compiler, *_FLAGS, *header_flags, *sources, "-x", "c++", os.devnull, "-o", output, *link_flags]
    files = [_HERE / "generate_hip.py", *_HERE.glob("hip/*"), *headers.rglob("*.h")]
    return describe_build("built-in HIP tracer", output, [generate, compile_], inputs=_inputs(compiler, runtime, files))


def roctx_flags(runtime: Runtime) -> list[str]:
    """With these, `#include <roctracer/roctx.h>` and `-lroctx64` work whether or not roctx is installed."""
    if Path(runtime.include, "roctracer/roctx.h").exists():
        return []
    return ["-idirafter", str(_HERE / "roctx"), f"-L{_HERE / 'roctx'}"]


def _inputs(compiler: list[str], runtime: Runtime, own_files: list[Path]) -> list[str]:
    printers = [*PACKAGE.glob("ostream/*.py"), PACKAGE / "ostream/printer.inc"]
    files = [*own_files, _HERE / "trace_file.h", *printers, *Path(runtime.include).glob("hsa/*.h")]
    return [glob.escape(file) for file in [compiler[0], *sorted(map(str, files))]]
