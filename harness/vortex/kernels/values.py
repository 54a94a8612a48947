"""Random operands, most of them at the edges where arithmetic goes wrong."""

import struct
from random import Random

_FRACTION_BITS = {32: 23, 64: 52}


def integer(random: Random, bits: int) -> int:
    """An unsigned integer of this many bits."""
    top = 1 << (bits - 1)
    kind = random.random()
    if kind < 0.45:
        value = random.choice([0, 1, -1, top, top - 1])
    elif kind < 0.55:
        value = random.randint(-70, 70)  # as a shift, it may be too long
    elif kind < 0.7:
        power = random.choice([7, 8, 11, 12, 15, 16, 24, 25, 31, 32, random.randrange(bits)])
        value = random.choice([1, -1]) * (1 << power) + random.randint(-1, 1)
    elif kind < 0.8 and bits > 32:
        value = integer(random, 32) + (random.choice([0, -1]) << 32)
    else:
        value = random.getrandbits(bits)
    return value % (1 << bits)


def floating(random: Random, bits: int) -> int:
    """The bits of a float of this width."""
    sign = random.getrandbits(1) << (bits - 1)
    fraction_bits = _FRACTION_BITS[bits]
    smallest_normal = 1 << fraction_bits
    infinity = (1 << (bits - 1)) - smallest_normal
    quiet_nan, signalling_nan = infinity + smallest_normal // 2, infinity + 1
    kind = random.random()
    if kind < 0.25:
        return sign | random.choice([0, 0, infinity, quiet_nan, quiet_nan + 5, signalling_nan])
    if kind < 0.4:
        return sign | random.choice([1, smallest_normal - 1, smallest_normal, infinity - 1])
    if kind < 0.55:  # ties, when rounded to an integer or added to a number close to 1
        return sign | _bits_of(random.choice([0.5, 1, 1.5, 2, 2.5, 3, 2 ** -(fraction_bits + 1)]), bits)
    if kind < 0.65:  # the limits of conversions to integers
        return sign | _bits_of(2 ** random.choice([fraction_bits, 31, 32, 63, 64]), bits) + random.randint(-1, 1)
    if kind < 0.9:
        return sign | _bits_of(2 ** random.randint(-4, 8), bits) | random.getrandbits(fraction_bits)
    return random.getrandbits(bits)


def _bits_of(number: float, bits: int) -> int:
    return int.from_bytes(struct.pack(">f" if bits == 32 else ">d", number))


def signed(value: int, bits: int) -> int:
    """The number that these bits stand for in two's complement."""
    return value - (1 << bits) if value >> (bits - 1) else value
