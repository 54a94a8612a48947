"""Fuzzes the scanners under AddressSanitizer and UBSan: `python -m tests.native.fuzz SECONDS [CLANG++]`.

That needs a clang with libFuzzer. test_fuzz.py is a short seeded run, for any compiler.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

from harness import native
from harness.traces.source import read_whole
from harness.vortex.logs import scanned
from tests.native import excerpts
from tests.support import DATA, ROOT

FLAGS = ["-std=c++17", "-g1", "-D_GLIBCXX_ASSERTIONS", "-fno-sanitize-recover=all"]


def compiled(compiler, folder, *flags):
    sources = [*native.as_one_unit(native.FOLDER), *native.as_one_unit(scanned.FOLDER), f"-I{scanned.FOLDER}"]
    command = [compiler, *FLAGS, *flags, *sources, Path(__file__).with_suffix(".cpp"), "-o", folder / "fuzz"]
    subprocess.run(command, check=True)
    return folder / "fuzz"


def seeds():
    """Yields the letter of a scanner, as in fuzz.cpp, and a piece of a real file for it."""
    chance = random.Random(1)
    for path in [*sorted(DATA.glob("roctracer/hip_*/*_trace.txt")), *sorted(DATA.glob("roctracer/[or]*.txt"))]:
        yield b"r", excerpts.some_lines(read_whole(path), chance)
    for name in ("hsa_api", "marker_api"):
        yield b"c", read_whole(DATA / f"rocprofv3/good/out_{name}_trace.csv")
    for _ in range(3):
        document = json.loads(excerpts.some_events(read_whole(DATA / "rocprofv3/good/out_results.json.xz"), chance))
        yield b"j", json.dumps(document["rocprofiler-sdk-tool"][0]["buffer_records"]["all"][:7]).encode()
    yield b"p", excerpts.first_packets(read_whole(DATA / "rocprof-sys/run/perfetto-trace.proto.xz"), chance)[-4000:]
    for name in excerpts.LOGS:
        for letter, driver in ((b"s", "simx"), (b"v", "rtlsim"), (b"t", "rtlsim")):
            yield letter, excerpts.start_of_log(name, driver, 50)
        yield b"l", b"\f".join(excerpts.start_of_log(name, driver, 30) for driver in ("simx", "rtlsim"))
    for _ in range(8):
        yield b"l", excerpts.random_program(chance, 12).encode()


def main(seconds, compiler="clang++"):
    folder = ROOT / "build/fuzz"
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    for number, (letter, seed) in enumerate(seeds()):
        (folder / f"inputs/seed{number}").write_bytes(letter + bytes([number]) + seed)
    program = compiled(compiler, folder, "-O1", "-fsanitize=fuzzer,address,undefined", "-DWITH_LIBFUZZER")
    sys.exit(subprocess.run([program, "inputs", f"-max_total_time={seconds}", "-timeout=20"], cwd=folder).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
