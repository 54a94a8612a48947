/* Vector arithmetic on integers and bits. */
#include "vector.h"

namespace {
constexpr i64 i24(u32 value) { return signed_bits(value, 0, 24); }
constexpr i64 u24(u32 value) { return bits(value, 0, 24); }
template <typename T> constexpr T median(T a, T b, T c) { return std::max(std::min(a, b), std::min(std::max(a, b), c)); }

/* The sum of the absolute differences between the fields of `a` and `b`. */
template <u32 FIELD_BITS> constexpr i64 differences(u32 a, u32 b) {
  i64 sum = 0;
  for (u32 low = 0; low < 32; low += FIELD_BITS) {
    const u32 x = bits(a, low, FIELD_BITS), y = bits(b, low, FIELD_BITS);
    sum += std::max(x, y) - std::min(x, y);
  }
  return sum;
}

constexpr u32 average_bytes(u32 a, u32 b, u32 round_up) {
  u32 result = 0;
  for (u32 low = 0; low < 32; low += 8) result |= (bits(a, low, 8) + bits(b, low, 8) + bits(round_up, low, 1)) / 2 << low;
  return result;
}

constexpr u32 select_byte(u64 bytes, u32 selector) {
  if (selector < 8) return bits(bytes, selector * 8, 8);
  if (selector < 12) return bit(bytes, (selector - 8) * 16 + 15) ? 0xff : 0;
  return selector == 12 ? 0 : 0xff;
}

constexpr u32 permute_bytes(u64 bytes, u32 selectors) {
  u32 result = 0;
  for (u32 low = 0; low < 32; low += 8) result |= select_byte(bytes, bits(selectors, low, 8)) << low;
  return result;
}

/* With const variables, GCC 12 makes no vector code of this. */
constexpr WithCarry<Halves> wide_multiply_add(u32 a, u32 b, Halves c) {
  WithCarry<u32> low = add_with_carry(a * b, c.low, false);
  WithCarry<u32> high = add_with_carry(u32(u64(a) * b >> 32), c.high, low.carry);
  return {{low.value, high.value}, high.carry};
}

/* The carry is bit 64 of the exact sum, which is its sign. */
constexpr WithCarry<u64> wide_add(i64 a, i64 b) {
  const u64 sum = u64(a) + u64(b);
  return {sum, bool((sum < u64(a)) ^ (a < 0) ^ (b < 0))};
}

constexpr i32 lanes_below(LaneNumber lane, u64 mask) { return std::popcount(mask & bit_mask<u64>(lane.value, 0)); }

constexpr Opcode INTEGER_OPCODES[] = {
    {VALU, 320, "v_nop", {do_nothing}},
    {VALU, 321, "v_mov_b32", lanes([](u32 a) { return a; })},
    {VALU, 256, "v_cndmask_b32", lanes([](u32 a, u32 b, bool chosen) { return chosen ? b : a; })},

    {VALU, 308, "v_add_u32", lanes([](u32 a, u32 b) { return Exact<u32>{i64(a) + b}; })},
    {VALU, 309, "v_sub_u32", lanes([](u32 a, u32 b) { return Exact<u32>{i64(a) - b}; })},
    {VALU, 310, "v_subrev_u32", lanes([](u32 a, u32 b) { return Exact<u32>{i64(b) - a}; })},
    {VALU, 668, "v_add_i32", lanes([](i32 a, i32 b) { return Exact<i32>{i64(a) + b}; })},
    {VALU, 669, "v_sub_i32", lanes([](i32 a, i32 b) { return Exact<i32>{i64(a) - b}; })},
    {VALU, 281, "v_add_co_u32", lanes([](u32 a, u32 b) { return add_with_carry(a, b, false); })},
    {VALU, 282, "v_sub_co_u32", lanes([](u32 a, u32 b) { return subtract_with_borrow(a, b, false); })},
    {VALU, 283, "v_subrev_co_u32", lanes([](u32 a, u32 b) { return subtract_with_borrow(b, a, false); })},
    {VALU, 284, "v_addc_co_u32", lanes([](u32 a, u32 b, bool c) { return add_with_carry(a, b, c); })},
    {VALU, 285, "v_subb_co_u32", lanes([](u32 a, u32 b, bool c) { return subtract_with_borrow(a, b, c); })},
    {VALU, 286, "v_subbrev_co_u32", lanes([](u32 a, u32 b, bool c) { return subtract_with_borrow(b, a, c); })},
    {VALU, 511, "v_add3_u32", lanes([](u32 a, u32 b, u32 c) { return a + b + c; })},
    {VALU, 499, "v_xad_u32", lanes([](u32 a, u32 b, u32 c) { return (a ^ b) + c; })},
    {VALU, 509, "v_lshl_add_u32", lanes([](u32 a, u32 b, u32 c) { return (a << b % 32) + c; })},
    {VALU, 510, "v_add_lshl_u32", lanes([](u32 a, u32 b, u32 c) { return (a + b) << c % 32; })},
    {VALU, 461, "v_lerp_u8", lanes([](u32 a, u32 b, u32 c) { return average_bytes(a, b, c); })},
    {VALU, 473, "v_sad_u8", lanes([](u32 a, u32 b, u32 c) { return Exact<u32>{differences<8>(a, b) + c}; })},
    {VALU, 474, "v_sad_hi_u8", lanes([](u32 a, u32 b, u32 c) { return Exact<u32>{(differences<8>(a, b) << 16) + c}; })},
    {VALU, 475, "v_sad_u16", lanes([](u32 a, u32 b, u32 c) { return Exact<u32>{differences<16>(a, b) + c}; })},
    {VALU, 476, "v_sad_u32", lanes([](u32 a, u32 b, u32 c) { return Exact<u32>{differences<32>(a, b) + c}; })},

    {VALU, 645, "v_mul_lo_u32", lanes([](u32 a, u32 b) { return a * b; })},
    {VALU, 646, "v_mul_hi_u32", lanes([](u32 a, u32 b) { return u32(u64(a) * b >> 32); })},
    {VALU, 647, "v_mul_hi_i32", lanes([](i32 a, i32 b) { return i32(i64(a) * b >> 32); })},
    {VALU, 262, "v_mul_i32_i24", lanes([](u32 a, u32 b) { return Exact<i32>{i24(a) * i24(b)}; })},
    {VALU, 263, "v_mul_hi_i32_i24", lanes([](u32 a, u32 b) { return i32(i24(a) * i24(b) >> 32); })},
    {VALU, 264, "v_mul_u32_u24", lanes([](u32 a, u32 b) { return Exact<u32>{u24(a) * u24(b)}; })},
    {VALU, 265, "v_mul_hi_u32_u24", lanes([](u32 a, u32 b) { return u32(u24(a) * u24(b) >> 32); })},
    {VALU, 450, "v_mad_i32_i24", lanes([](u32 a, u32 b, i32 c) { return Exact<i32>{i24(a) * i24(b) + c}; })},
    {VALU, 451, "v_mad_u32_u24", lanes([](u32 a, u32 b, u32 c) { return Exact<u32>{u24(a) * u24(b) + c}; })},
    {VALU, 497, "v_mad_u32_u16", lanes([](u16 a, u16 b, u32 c) { return Exact<u32>{i64(a) * b + c}; })},
    {VALU, 498, "v_mad_i32_i16", lanes([](i16 a, i16 b, i32 c) { return Exact<i32>{i64(a) * b + c}; })},
    {VALU, 488, "v_mad_u64_u32", lanes([](u32 a, u32 b, Halves c) { return wide_multiply_add(a, b, c); })},
    {VALU, 489, "v_mad_i64_i32", lanes([](i32 a, i32 b, i64 c) { return wide_add(i64(a) * b, c); })},

    {VALU, 268, "v_min_i32", lanes([](i32 a, i32 b) { return std::min(a, b); })},
    {VALU, 269, "v_max_i32", lanes([](i32 a, i32 b) { return std::max(a, b); })},
    {VALU, 270, "v_min_u32", lanes([](u32 a, u32 b) { return std::min(a, b); })},
    {VALU, 271, "v_max_u32", lanes([](u32 a, u32 b) { return std::max(a, b); })},
    {VALU, 465, "v_min3_i32", lanes([](i32 a, i32 b, i32 c) { return std::min(std::min(a, b), c); })},
    {VALU, 466, "v_min3_u32", lanes([](u32 a, u32 b, u32 c) { return std::min(std::min(a, b), c); })},
    {VALU, 468, "v_max3_i32", lanes([](i32 a, i32 b, i32 c) { return std::max(std::max(a, b), c); })},
    {VALU, 469, "v_max3_u32", lanes([](u32 a, u32 b, u32 c) { return std::max(std::max(a, b), c); })},
    {VALU, 471, "v_med3_i32", lanes([](i32 a, i32 b, i32 c) { return median(a, b, c); })},
    {VALU, 472, "v_med3_u32", lanes([](u32 a, u32 b, u32 c) { return median(a, b, c); })},

    {VALU, 275, "v_and_b32", lanes([](u32 a, u32 b) { return a & b; })},
    {VALU, 276, "v_or_b32", lanes([](u32 a, u32 b) { return a | b; })},
    {VALU, 277, "v_xor_b32", lanes([](u32 a, u32 b) { return a ^ b; })},
    {VALU, 363, "v_not_b32", lanes([](u32 a) { return ~a; })},
    {VALU, 513, "v_and_or_b32", lanes([](u32 a, u32 b, u32 c) { return (a & b) | c; })},
    {VALU, 514, "v_or3_b32", lanes([](u32 a, u32 b, u32 c) { return a | b | c; })},
    {VALU, 512, "v_lshl_or_b32", lanes([](u32 a, u32 b, u32 c) { return a << b % 32 | c; })},
    {VALU, 272, "v_lshrrev_b32", lanes([](u32 a, u32 b) { return b >> a % 32; })},
    {VALU, 273, "v_ashrrev_i32", lanes([](u32 a, i32 b) { return b >> a % 32; })},
    {VALU, 274, "v_lshlrev_b32", lanes([](u32 a, u32 b) { return b << a % 32; })},
    {VALU, 655, "v_lshlrev_b64", lanes([](u32 a, u64 b) { return b << a % 64; })},
    {VALU, 656, "v_lshrrev_b64", lanes([](u32 a, u64 b) { return b >> a % 64; })},
    {VALU, 657, "v_ashrrev_i64", lanes([](u32 a, i64 b) { return b >> a % 64; })},
    {VALU, 456, "v_bfe_u32", lanes([](u32 a, u32 b, u32 c) { return a >> b % 32 & bit_mask<u32>(c, 0); })},
    {VALU, 457, "v_bfe_i32", lanes([](i32 a, u32 b, u32 c) { return bit_field(a, b % 32, c % 32); })},
    {VALU, 458, "v_bfi_b32", lanes([](u32 a, u32 b, u32 c) { return (a & b) | (~a & c); })},
    {VALU, 659, "v_bfm_b32", lanes([](u32 a, u32 b) { return bit_mask<u32>(a, b); })},
    {VALU, 462, "v_alignbit_b32", lanes([](u32 a, u32 b, u32 c) { return u32(join(a, b) >> c % 32); })},
    {VALU, 463, "v_alignbyte_b32", lanes([](u32 a, u32 b, u32 c) { return u32(join(a, b) >> c % 4 * 8); })},
    {VALU, 493, "v_perm_b32", lanes([](u32 a, u32 b, u32 c) { return permute_bytes(join(a, b), c); })},
    {VALU, 364, "v_bfrev_b32", lanes([](u32 a) { return reverse_bits(a); })},
    {VALU, 365, "v_ffbh_u32", lanes([](u32 a) { return first_one_from_high(a); })},
    {VALU, 366, "v_ffbl_b32", lanes([](u32 a) { return first_one_from_low(a); })},
    {VALU, 367, "v_ffbh_i32", lanes([](i32 a) { return first_unlike_sign(a); })},
    {VALU, 651, "v_bcnt_u32_b32", lanes([](u32 a, u32 b) { return std::popcount(a) + b; })},
    {VALU, 652, "v_mbcnt_lo_u32_b32", lanes([](u32 a, u32 b, LaneNumber lane) { return lanes_below(lane, a) + b; })},
    {VALU, 653, "v_mbcnt_hi_u32_b32",
     lanes([](u32 a, u32 b, LaneNumber lane) { return lanes_below(lane, join(a, 0)) + b; })},

    {VALU, 294, "v_add_u16", lanes([](u16 a, u16 b) { return Exact<u16>{a + b}; })},
    {VALU, 295, "v_sub_u16", lanes([](u16 a, u16 b) { return Exact<u16>{a - b}; })},
    {VALU, 296, "v_subrev_u16", lanes([](u16 a, u16 b) { return Exact<u16>{b - a}; })},
    {VALU, 670, "v_add_i16", lanes([](i16 a, i16 b) { return Exact<i16>{a + b}; }) | KEEPS_OTHER_HALF},
    {VALU, 671, "v_sub_i16", lanes([](i16 a, i16 b) { return Exact<i16>{a - b}; }) | KEEPS_OTHER_HALF},
    {VALU, 297, "v_mul_lo_u16", lanes([](u16 a, u16 b) { return u16(u32(a) * b); })},
    {VALU, 491, "v_mad_legacy_u16", lanes([](u16 a, u16 b, u16 c) { return Exact<u16>{i64(a) * b + c}; })},
    {VALU, 492, "v_mad_legacy_i16", lanes([](i16 a, i16 b, i16 c) { return Exact<i16>{a * b + c}; })},
    {VALU, 516, "v_mad_u16", lanes([](u16 a, u16 b, u16 c) { return Exact<u16>{i64(a) * b + c}; }) | KEEPS_OTHER_HALF},
    {VALU, 517, "v_mad_i16", lanes([](i16 a, i16 b, i16 c) { return Exact<i16>{a * b + c}; }) | KEEPS_OTHER_HALF},
    {VALU, 298, "v_lshlrev_b16", lanes([](u16 a, u16 b) { return u16(b << a % 16); })},
    {VALU, 299, "v_lshrrev_b16", lanes([](u16 a, u16 b) { return u16(b >> a % 16); })},
    {VALU, 300, "v_ashrrev_i16", lanes([](u16 a, i16 b) { return i16(b >> a % 16); })},
    {VALU, 303, "v_max_u16", lanes([](u16 a, u16 b) { return std::max(a, b); })},
    {VALU, 304, "v_max_i16", lanes([](i16 a, i16 b) { return std::max(a, b); })},
    {VALU, 305, "v_min_u16", lanes([](u16 a, u16 b) { return std::min(a, b); })},
    {VALU, 306, "v_min_i16", lanes([](i16 a, i16 b) { return std::min(a, b); })},
    {VALU, 501, "v_min3_i16",
     lanes([](i16 a, i16 b, i16 c) { return std::min(std::min(a, b), c); }) | KEEPS_OTHER_HALF},
    {VALU, 502, "v_min3_u16",
     lanes([](u16 a, u16 b, u16 c) { return std::min(std::min(a, b), c); }) | KEEPS_OTHER_HALF},
    {VALU, 504, "v_max3_i16",
     lanes([](i16 a, i16 b, i16 c) { return std::max(std::max(a, b), c); }) | KEEPS_OTHER_HALF},
    {VALU, 505, "v_max3_u16",
     lanes([](u16 a, u16 b, u16 c) { return std::max(std::max(a, b), c); }) | KEEPS_OTHER_HALF},
    {VALU, 507, "v_med3_i16", lanes([](i16 a, i16 b, i16 c) { return median(a, b, c); }) | KEEPS_OTHER_HALF},
    {VALU, 508, "v_med3_u16", lanes([](u16 a, u16 b, u16 c) { return median(a, b, c); }) | KEEPS_OTHER_HALF},
};
}

std::span<const Opcode> integer_opcodes() { return INTEGER_OPCODES; }
