"""No bytes make a scanner touch memory that is not its own."""

import random
import struct
import subprocess

import pytest

from tests.native import fuzz
from tests.native.damage import damaged


@pytest.mark.slow
def test_damaged_inputs_under_sanitizers(tmp_path):
    program, chance = fuzz.compiled("c++", tmp_path, "-fsanitize=address,undefined"), random.Random(1)
    inputs = [
        letter + chance.randbytes(1) + damaged(seed[: chance.randrange(2 * len(seed))], chance)
        for letter, seed in fuzz.seeds()
        for _ in range(100)
    ]
    stream = b"".join(struct.pack("I", len(one)) + one for one in inputs)
    # The search for leaks needs ptrace, which a container may forbid.
    done = subprocess.run([program], input=stream, capture_output=True, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (done.returncode, done.stderr.decode(), int(done.stdout or 0)) == (0, "", len(inputs))
