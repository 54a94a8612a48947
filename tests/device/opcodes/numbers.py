"""The types of operands, each with its edge values, and the host's arithmetic on floats."""

import ctypes
import math
import struct


def field(value, low, count):
    return value >> low & (1 << count) - 1


def signed(value, width):
    return field(value + (1 << width - 1), 0, width) - (1 << width - 1)


def put(old, value, low, count):
    """`old` with one field replaced."""
    return old ^ (field(old >> low ^ value, 0, count) << low)


class Integer:
    def __init__(self, width, is_signed, edges=None):
        self.width, self.is_signed = width, is_signed
        self.least = -(1 << width - 1) if is_signed else 0
        self.most = self.least + (1 << width) - 1
        top, half = 1 << width - 1, 1 << width // 2
        pattern = 0x9E3779B97F4A7C15 >> 64 - width
        usual = [0, 1, 2, 15, 31, 32, 63, half - 1, half, top >> 8, top - 1, top, top + 1, -2, -1, pattern, ~pattern]
        self.edges = [self.encode(value) for value in edges or usual]

    def decode(self, bits):
        return signed(bits, self.width) if self.is_signed else field(bits, 0, self.width)

    def encode(self, value):
        return field(value, 0, self.width)

    def saturate(self, value):
        return max(self.least, min(value, self.most))

    def same(self, left, right, _ulps=0):
        return self.encode(left) == self.encode(right)


class Float:
    def __init__(self, width, code, fraction_bits):
        self.width, self.code, self.fraction_bits = width, code, fraction_bits
        sign = 1 << width - 1
        infinity, normal, one = sign - (1 << fraction_bits), 1 << fraction_bits, self.encode(1)
        self.smallest_normal = self.decode(normal)
        self.signalling_nan, quiet_nan = infinity + 1, infinity + normal // 2
        self.edges = [0, sign, 1, sign + normal - 1, normal, one - 1, one, one + 1, sign + one]
        self.edges += [infinity - 1, infinity, sign + infinity, quiet_nan]
        self.edges += map(self.encode, [0.1, 0.25, 0.5, -1.5, 2.5, -100.7, 40000, 2**31, -(2**32)])

    def decode(self, bits):
        return struct.unpack(self.code, field(bits, 0, self.width).to_bytes(self.width // 8, "little"))[0]

    def encode(self, value):
        try:
            return int.from_bytes(struct.pack(self.code, float(value)), "little")
        except OverflowError:
            return self.encode(math.copysign(math.inf, value))

    def round(self, value):
        return self.decode(self.encode(value))

    def flush(self, value):
        value = self.round(value)
        return math.copysign(0, value) if abs(value) < self.smallest_normal else value

    def same(self, left, right, ulps=0):
        """All NaNs are the same, since hosts differ in the ones that they make."""
        if math.isnan(self.decode(left)) or math.isnan(self.decode(right)):
            return math.isnan(self.decode(left)) and math.isnan(self.decode(right))
        return abs(field(left, 0, self.width) - field(right, 0, self.width)) <= ulps


U16, U32, U64 = (Integer(width, is_signed=False) for width in (16, 32, 64))
I16, I32, I64 = (Integer(width, is_signed=True) for width in (16, 32, 64))
F16, F32, F64 = Float(16, "<e", 10), Float(32, "<f", 23), Float(64, "<d", 52)
TYPES = {"u16": U16, "u32": U32, "u64": U64, "i16": I16, "i32": I32, "i64": I64, "f16": F16, "f32": F32, "f64": F64}
TYPES |= {"b16": U16, "b32": U32, "b64": U64}


def type_in(name):
    """The last type that an opcode's name has."""
    return [TYPES[word] for word in name.split("_") if word in TYPES][-1]


def libm(name, arguments=1, number=ctypes.c_double):
    """Unlike Python's own, these give infinities and NaNs instead of exceptions."""
    function = getattr(ctypes.CDLL("libm.so.6"), name)
    function.argtypes, function.restype = [number] * arguments, number
    return function


def divide(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def least(*values):
    """NaNs lose, and -0 is less than +0."""
    return min((x for x in values if not math.isnan(x)), key=lambda x: (x, math.copysign(1, x)), default=math.nan)


def greatest(*values):
    return -least(*(-x for x in values))


def first_one_from_high(value, width):
    return width - value.bit_length() if value else -1


def first_one_from_low(value):
    return (value & -value).bit_length() - 1


def reverse(value, width):
    return int(f"{value:0{width}b}"[::-1], 2)
