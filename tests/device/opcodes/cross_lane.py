"""Instructions that move values between lanes or registers."""

import random

from tests.device.opcodes.cases import UNDER_EXEC, WAVE, Case, Lane, each_lane, with_some_disabled
from tests.device.opcodes.numbers import put

# For each DPP control, the lane that a lane reads from. Rows have 16 lanes.
DPP_SOURCES = {
    "quad_perm:[3,0,0,2]": lambda lane: lane - lane % 4 + (3, 0, 0, 2)[lane % 4],
    "row_shl:3": lambda lane: lane + 3 if lane % 16 < 13 else None,
    "row_shr:15": lambda lane: lane - 15 if lane % 16 == 15 else None,
    "row_ror:5": lambda lane: lane - lane % 16 + (lane - 5) % 16,
    "wave_shl:1": lambda lane: lane + 1 if lane < 63 else None,
    "wave_rol:1": lambda lane: (lane + 1) % 64,
    "wave_shr:1": lambda lane: lane - 1 if lane > 0 else None,
    "wave_ror:1": lambda lane: (lane - 1) % 64,
    "row_mirror": lambda lane: lane ^ 15,
    "row_half_mirror": lambda lane: lane ^ 7,
    "row_bcast:15": lambda lane: (None, 15, 31, 47)[lane // 16],
    "row_bcast:31": lambda lane: (None, 31)[lane // 32],
}

_draw = random.Random(4).getrandbits
LANES = with_some_disabled([Lane(_draw(32), _draw(32)) for _ in range(WAVE)])


def across_lanes(instructions, model, around=UNDER_EXEC):
    """The model takes the wave and a lane's number. It gives v12, or None if that is not written."""

    def expect(lanes):
        after = []
        for wave in (lanes[:WAVE], lanes[WAVE:]):
            for number, lane in enumerate(wave):
                value = model(wave, number) if lane.enabled else None
                after.append(lane if value is None else lane._replace(d=put(lane.d, value, 0, 32)))
        return after

    return Case(instructions, LANES, expect, around)


def read(wave, number, otherwise):
    return wave[number].a if number is not None and wave[number].enabled else otherwise


def dpp():
    for control, source in DPP_SOURCES.items():
        for suffix, otherwise in (("", None), ("bound_ctrl:0", 0)):
            yield across_lanes(
                f"v_mov_b32_dpp v12, v0 {control} {suffix}",
                lambda wave, number, source=source, otherwise=otherwise: read(wave, source(number), otherwise),
            )

    def masked_sum(wave, number):
        is_written = number // 16 in (1, 3) and number % 16 // 4 in (0, 1)
        return read(wave, number ^ 15, 0) + wave[number].b if is_written else None

    yield across_lanes("v_add_u32_dpp v12, v0, v4 row_mirror row_mask:0xa bank_mask:0x3 bound_ctrl:0", masked_sum)


def pushed_to(wave, number):
    """The highest lane wins."""
    return [0, *(lane.a for lane in wave if lane.enabled and (lane.b + 8) // 4 % WAVE == number)][-1]


def permutes():
    yield across_lanes(
        "ds_bpermute_b32 v12, v4, v0 offset:8", lambda wave, number: read(wave, (wave[number].b + 8) // 4 % WAVE, 0)
    )
    yield across_lanes("ds_permute_b32 v12, v4, v0 offset:8", pushed_to)
    patterns = {
        "QUAD_PERM, 3, 0, 0, 2": DPP_SOURCES["quad_perm:[3,0,0,2]"],
        "SWAP, 16": lambda lane: lane ^ 16,
        "REVERSE, 8": lambda lane: lane ^ 7,
        "BROADCAST, 16, 5": lambda lane: lane - lane % 16 + 5,
    }
    for pattern, source in patterns.items():
        yield across_lanes(
            f"ds_swizzle_b32 v12, v0 offset:swizzle({pattern})",
            lambda wave, number, source=source: read(wave, source(number), 0),
        )


def swapped(lane):
    return lane._replace(a=put(lane.a, lane.d, 0, 32), d=put(lane.d, lane.a, 0, 32)) if lane.enabled else lane


def registers():
    from_scalar = UNDER_EXEC.format("{}; v_mov_b32 v12, s42")
    yield across_lanes(
        "v_readfirstlane_b32 s42, v0", lambda wave, _: next(lane.a for lane in wave if lane.enabled), from_scalar
    )
    for chosen in (0, 63):
        yield across_lanes(f"v_readlane_b32 s42, v0, {chosen}", lambda wave, _, n=chosen: wave[n].a, from_scalar)
    yield across_lanes("v_writelane_b32 v12, -7, 62", lambda _, number: -7 if number == 62 else None)
    yield Case("v_swap_b32 v12, v0", LANES, each_lane(swapped), UNDER_EXEC)
    indexed = "s_set_gpr_idx_on 4, gpr_idx({}); {}; s_set_gpr_idx_off"
    yield across_lanes(indexed.format("SRC0", "v_mov_b32 v12, v0"), lambda wave, number: wave[number].b)
    yield across_lanes(indexed.format("DST", "v_mov_b32 v8, v0"), lambda wave, number: wave[number].a)


def cases():
    yield from [*dpp(), *permutes(), *registers()]
