"""The buffers of layout.h: makes an Input, and splits an Output into its parts."""

import math
import random
import struct

GROUP_SIZE = 128
ITEMS = 256
INPUT_VALUES = 256
COUNTERS = 32
AREA_WORDS = 4
RECORDS = 64

OUTPUT = struct.Struct(f"<{RECORDS * ITEMS}Q{ITEMS}d{COUNTERS}Q{ITEMS * AREA_WORDS}Q")


def random_integer(rng):
    """64 bits. Most are small or near a power of two, where arithmetic has its special cases."""
    choices = [
        rng.getrandbits(64),
        rng.getrandbits(rng.randint(1, 64)),
        rng.randint(-16, 64),
        rng.choice([1, -1]) * 2 ** rng.choice([7, 8, 15, 16, 23, 24, 31, 32, 53, 63]) + rng.randint(-1, 1),
    ]
    return rng.choice(choices) % 2**64


def random_float_bits(rng, exponent_bits, fraction_bits):
    """The bits of a number near 1, or less often of any number, a zero, a denormal, an infinity or a quiet NaN."""
    largest = 2**exponent_bits - 1
    near_one = largest // 2 + rng.randint(-4, 8)
    (exponent,) = rng.choices([near_one, rng.randrange(largest), 0, 1, largest - 1, largest], [24, 6, 3, 1, 1, 1])
    top_bit = 2 ** (fraction_bits - 1)
    if exponent == largest:
        fraction = rng.choice([0, top_bit])
    else:
        few_bits = rng.getrandbits(3) << (fraction_bits - 3)  # these give ties when they are rounded
        (fraction,) = rng.choices([rng.getrandbits(fraction_bits), few_bits, 0, 1, 2 * top_bit - 1], [8, 4, 2, 1, 1])
    return (rng.getrandbits(1) << exponent_bits | exponent) << fraction_bits | fraction


def make_input():
    """The same for all kernels, so that a kernel's seed is enough to run it again."""
    rng = random.Random(0)
    values = [random_integer(rng) for _ in range(INPUT_VALUES)]
    for exponent_bits, fraction_bits in ((11, 52), (8, 23), (5, 10)):
        values += [random_float_bits(rng, exponent_bits, fraction_bits) for _ in range(INPUT_VALUES)]
    return struct.pack(f"<{2 * INPUT_VALUES}Q{INPUT_VALUES}I{INPUT_VALUES}H", *values)


def differences(kernel, host_output, device_output):
    """Yields a text for each value that differs, in the order of the kernel's statements."""
    if host_output == device_output:
        return
    records_end = RECORDS * ITEMS
    counters_start = records_end + ITEMS
    areas_start = counters_start + COUNTERS
    for index, (host, device) in enumerate(zip(OUTPUT.unpack(host_output), OUTPUT.unpack(device_output), strict=True)):
        if records_end <= index < counters_start:
            if not is_close(host, device, kernel.tolerance):
                yield f"work-item {index - records_end} has {device!r}, and {host!r} on the host: {kernel.approximate}"
            continue
        if host == device:
            continue
        values = f"has {device:#x}, and {host:#x} on the host"
        if index < records_end:
            record, item = divmod(index, ITEMS)
            yield f"work-item {item} {values}: record {record}: {kernel.records.get(record, 'unused')}"
        elif index < areas_start:
            yield f"global counter {index - counters_start} {values}"
        else:
            yield f"the global area of work-item {(index - areas_start) // AREA_WORDS} {values}"


def is_close(host, device, tolerance):
    if math.isnan(host):
        return math.isnan(device)
    relative, absolute = tolerance
    return math.isclose(host, device, rel_tol=relative, abs_tol=absolute)
