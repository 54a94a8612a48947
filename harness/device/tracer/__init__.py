"""The built-in tracer, which is generated from the installed runtime's headers."""

import glob
from pathlib import Path

from harness.core.files import PACKAGE, module_command
from harness.core.model import Build
from harness.machine.compiler import describe_build, find_compiler
from harness.machine.runtime import Runtime

_HERE = Path(__file__).resolve().parent


def tracer_build(runtime: Runtime) -> Build:
    compiler, output = find_compiler("c++"), "libgpu_harness_tracer.so"
    generate = module_command("harness.device.tracer.generate", runtime.include)
    flags = ["-std=c++17", "-fvisibility=hidden", "-shared", "-fPIC", "-pthread", *runtime.compile_flags, "-I."]
    # hsa_shut_down unloads its tools while our wrapper for it is still on the stack.
    compile_ = [*compiler, *flags, str(_HERE / "tracer.cpp"), "-o", output, "-Wl,-z,nodelete"]
    generator = [_HERE / "generate.py", *PACKAGE.glob("ostream/*.py"), PACKAGE / "ostream/printer.inc"]
    files = [_HERE / "tracer.cpp", *generator, *Path(runtime.include).glob("hsa/*.h")]
    inputs = map(glob.escape, [compiler[0], *sorted(map(str, files))])
    return describe_build("built-in tracer", output, [generate, compile_], inputs=inputs)
