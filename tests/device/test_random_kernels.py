"""Random kernels give the same results on gpu-sim as on the host. `python -m tests.device.random_kernels` runs more."""

import os
import re
import shutil

import pytest

from tests.device.random_kernels.compare import Comparison
from tests.device.random_kernels.generator import generate

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    if not shutil.which(os.environ.get("HIPCC", "hipcc")):
        pytest.skip("hipcc is not installed")
    return Comparison(tmp_path_factory.mktemp("random_kernels"))


def test_random_kernels_agree_with_the_host(comparison):
    assert comparison.run(range(24)) == []


def test_a_kernel_that_stops_and_one_wrong_bit_are_both_reported(comparison):
    stopping, wrong = kernels = [generate(100), generate(101)]
    source = comparison.folder / "faulty.hip"
    source.write_text(stopping.source + wrong.source)
    expected = comparison.run_on_host(source, kernels)

    source.write_text(
        stopping.source.replace("checksum(&private_area)", "output[1].counters[0]")
        + wrong.source.replace("checksum(&private_area)", "checksum(&private_area) ^ (item == 200)")
    )
    stop, difference = comparison.check_on_device(source, "-O1", kernels, expected)
    assert re.match(r"kernel_100: exit code .* after the end of the \d+-byte allocation", stop, re.S)
    assert re.fullmatch(r"kernel_101: work-item 200 has .* on the host: .*: the private area at the end", difference)


def test_a_seed_gives_one_kernel():
    assert generate(7) == generate(7)
    assert generate(7).source.replace("kernel_7", "kernel_8") != generate(8).source
