"""Writes the two files that hip/calls.cpp includes, from the installed HIP headers, into the current folder."""

import re
import sys
from pathlib import Path

from cxxheaderparser.types import Function

from harness.core.errors import HarnessError
from harness.ostream._declarations import declarations
from harness.ostream._headers import parse
from harness.ostream._printers import INCLUDES, printers

_PER_THREAD_STREAM = "_spt"  # the suffix of the variants that -fgpu-default-stream=per-thread calls
_VERSION_SUFFIX = re.compile(r"R\d{4}$")


def main(include: str, *flags: str) -> None:
    headers = Path(include, "hip")
    try:
        api = parse([headers / "hip_runtime_api.h", headers / "hip_ext.h"], flags)
        traceable = _traceable(headers / "amd_detail/hip_prof_str.h")
    except (HarnessError, OSError) as error:
        sys.exit(f"error: {error}")

    body = printers(list(declarations(api)), fields=["*"], descends="depth < 4")
    Path("printers.h").write_text("\n".join([*INCLUDES, "namespace hip_printers {", *body, "}\n"]))

    functions = {function.name.format(): function for function in api.functions}
    wrappers = [
        _wrapper(name, function)
        for name, function in functions.items()
        if function.return_type
        and function.return_type.format() == "hipError_t"
        and _VERSION_SUFFIX.sub("", name.removesuffix(_PER_THREAD_STREAM)) in traceable
    ]
    Path("wrappers.inc").write_text("".join(wrappers))


def _traceable(header: Path) -> set[str]:
    """The functions that HIP reports to roctracer. Tracing the same ones lets a golden serve both tracers."""
    return {_VERSION_SUFFIX.sub("", name) for name in re.findall(r"HIP_API_ID_(\w+) = \d", header.read_text())}


def _wrapper(name: str, function: Function) -> str:
    names = [parameter.name or f"arg{index}" for index, parameter in enumerate(function.parameters)]
    declared = ", ".join(one.type.format_decl(name) for one, name in zip(function.parameters, names, strict=True))
    named = ", ".join(f'{{"{name}", {name}}}' for name in names)
    return f'WRAP({name}, "{name.removesuffix(_PER_THREAD_STREAM)}", ({declared}), ({", ".join(names)}), ({named}))\n'
