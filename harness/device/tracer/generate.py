"""Writes the two files that tracer.cpp includes, from the installed HSA headers, into the current folder."""

import re
import sys
from pathlib import Path

from harness import ostream
from harness.core.errors import HarnessError
from harness.ostream._headers import preprocess

_TABLES = {"CoreApiTable": "core_", "AmdExtTable": "amd_ext_"}


def main(include: str) -> None:
    headers = Path(include, "hsa")
    try:
        Path("printers.h").write_text(ostream.generate([headers / "hsa_ext_amd.h"]))
        tables = preprocess([headers / "hsa_api_trace.h"], ["-x", "c++", "-DAMD_INTERNAL_BUILD"])
    except HarnessError as error:
        sys.exit(f"error: {error}")
    hooks = [
        f"HOOK({_TABLES[table]}, {function})\n"
        for table, body in re.findall(rf"struct ({'|'.join(_TABLES)}) \{{(.*?)\}};", tables, re.S)
        for function in re.findall(r"(\w+)_fn\s*;", body)
    ]
    Path("hooks.inc").write_text("".join(hooks))
