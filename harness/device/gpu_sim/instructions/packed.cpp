/* Arithmetic on both 16-bit halves of a register, and multiply-adds that mix halves with floats. */
#include "vector.h"

namespace {
constexpr u32 MIXES_INTO_HALF = MIXES_PRECISIONS | KEEPS_OTHER_HALF;

constexpr Opcode PACKED_OPCODES[] = {
    {VALU, 896, "v_pk_mad_i16", packed([](i16 a, i16 b, i16 c) { return Exact<i16>{a * b + c}; })},
    {VALU, 897, "v_pk_mul_lo_u16", packed([](u16 a, u16 b) { return u16(u32(a) * b); })},
    {VALU, 898, "v_pk_add_i16", packed([](i16 a, i16 b) { return Exact<i16>{a + b}; })},
    {VALU, 899, "v_pk_sub_i16", packed([](i16 a, i16 b) { return Exact<i16>{a - b}; })},
    {VALU, 900, "v_pk_lshlrev_b16", packed([](u16 a, u16 b) { return u16(b << a % 16); })},
    {VALU, 901, "v_pk_lshrrev_b16", packed([](u16 a, u16 b) { return u16(b >> a % 16); })},
    {VALU, 902, "v_pk_ashrrev_i16", packed([](u16 a, i16 b) { return i16(b >> a % 16); })},
    {VALU, 903, "v_pk_max_i16", packed([](i16 a, i16 b) { return std::max(a, b); })},
    {VALU, 904, "v_pk_min_i16", packed([](i16 a, i16 b) { return std::min(a, b); })},
    {VALU, 905, "v_pk_mad_u16", packed([](u16 a, u16 b, u16 c) { return Exact<u16>{i64(a) * b + c}; })},
    {VALU, 906, "v_pk_add_u16", packed([](u16 a, u16 b) { return Exact<u16>{a + b}; })},
    {VALU, 907, "v_pk_sub_u16", packed([](u16 a, u16 b) { return Exact<u16>{a - b}; })},
    {VALU, 908, "v_pk_max_u16", packed([](u16 a, u16 b) { return std::max(a, b); })},
    {VALU, 909, "v_pk_min_u16", packed([](u16 a, u16 b) { return std::min(a, b); })},
    {VALU, 910, "v_pk_fma_f16", packed([](f16 a, f16 b, f16 c) { return f16(a * b + c); })},
    {VALU, 911, "v_pk_add_f16", packed([](f16 a, f16 b) { return f16(a + b); })},
    {VALU, 912, "v_pk_mul_f16", packed([](f16 a, f16 b) { return f16(a * b); })},
    {VALU, 913, "v_pk_min_f16", packed([](f16 a, f16 b) { return float_min(a, b); })},
    {VALU, 914, "v_pk_max_f16", packed([](f16 a, f16 b) { return float_max(a, b); })},

    {VALU, 928, "v_mad_mix_f32", lanes([](f32 a, f32 b, f32 c) { return unfused_mad(a, b, c); }) | MIXES_PRECISIONS},
    {VALU, 929, "v_mad_mixlo_f16",
     lanes([](f32 a, f32 b, f32 c) { return f16(unfused_mad(a, b, c)); }) | MIXES_INTO_HALF},
    {VALU, 930, "v_mad_mixhi_f16",
     lanes([](f32 a, f32 b, f32 c) { return f16(unfused_mad(a, b, c)); }) | MIXES_INTO_HALF | WRITES_HIGH_HALF},
};
}

std::span<const Opcode> packed_opcodes() { return PACKED_OPCODES; }
