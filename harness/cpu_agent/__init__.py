"""Two libraries that are built against the installed runtime: the driver stand-in and the built-in tracer."""

import glob
from pathlib import Path

from harness.files import PACKAGE, module_command
from harness.machine.compiler import describe_build, find_compiler
from harness.machine.runtime import Runtime
from harness.model import Build

_HERE = Path(__file__).resolve().parent
_SHARED_LIBRARY = ("-shared", "-fPIC", "-pthread")

DRIVER_ENV = {"GPU_HARNESS_TOPOLOGY": str(_HERE / "topology")}


def driver_build() -> Build:
    compiler, source, output = find_compiler("c"), str(_HERE / "driver.c"), "libgpu_harness_driver.so"
    compile_ = [*compiler, "-O2", *_SHARED_LIBRARY, source, "-o", output, "-ldl"]
    return describe_build("driver stand-in", output, [compile_], inputs=map(glob.escape, [compiler[0], source]))


def tracer_build(runtime: Runtime) -> Build:
    compiler, output = find_compiler("c++"), "libgpu_harness_tracer.so"
    generate = module_command("harness.cpu_agent.generate", runtime.include)
    flags = ["-std=c++17", "-fvisibility=hidden", *_SHARED_LIBRARY, *runtime.compile_flags, "-I."]
    # hsa_shut_down unloads its tools while our wrapper for it is still on the stack.
    compile_ = [*compiler, *flags, str(_HERE / "tracer.cpp"), "-o", output, "-Wl,-z,nodelete"]
    generator = [_HERE / "generate.py", *PACKAGE.glob("ostream/*.py"), PACKAGE / "ostream/printer.inc"]
    files = [_HERE / "tracer.cpp", *generator, *Path(runtime.include).glob("hsa/*.h")]
    inputs = map(glob.escape, [compiler[0], *sorted(map(str, files))])
    return describe_build("built-in tracer", output, [generate, compile_], inputs=inputs)
