/* Instructions on the local data share. */
#include "transfers.h"

namespace {
/* These have two offsets, each counted in STRIDE values. */
template <typename T, u32 STRIDE> std::array<Places, 2> two_places(Wave &wave, const Instruction &instruction, Action action) {
  std::array<Places, 2> places;
  for (u32 index = 0; index < 2; index++) {
    const u32 offset = bits(instruction.immediate, index * 8, 8) * STRIDE * sizeof(T);
    locate(wave, instruction.addressing, {action, sizeof(T), i32(offset)}, places[index]);
  }
  return places;
}

template <typename T, u32 STRIDE> void load_two(Wave &wave, const Instruction &instruction) {
  const auto places = two_places<T, STRIDE>(wave, instruction, Action::READ);
  read_places<T, 1>(wave, places[0], instruction.destination);
  read_places<T, 1>(wave, places[1], instruction.destination + sizeof(T) / 4);
}

template <typename T, u32 STRIDE> void store_two(Wave &wave, const Instruction &instruction) {
  const auto places = two_places<T, STRIDE>(wave, instruction, Action::WRITE);
  write_places<T, 1>(wave, places[0], instruction.sources[0].index);
  write_places<T, 1>(wave, places[1], instruction.sources[1].index);
}

template <typename T> T subtract_from(T old, T data, T /*unused*/) { return data - old; }
template <typename T> T mask_and_or(T old, T mask, T data) { return (old & ~mask) | data; }
template <typename T> T store_if_equal(T old, T expected, T data) { return old == expected ? data : old; }
template <typename T> T keep_least(T old, T data, T /*unused*/) { return float_min(old, data); }
template <typename T> T keep_greatest(T old, T data, T /*unused*/) { return float_max(old, data); }

constexpr Opcode LDS_OPCODES[] = {
    {DS, 58, "ds_read_u8", {load<u8>}},
    {DS, 57, "ds_read_i8", {load<i8>}},
    {DS, 60, "ds_read_u16", {load<u16>}},
    {DS, 59, "ds_read_i16", {load<i16>}},
    {DS, 54, "ds_read_b32", {load_dword}},
    {DS, 118, "ds_read_b64", {load<u64>}},
    {DS, 254, "ds_read_b96", {load<u32, 3>}},
    {DS, 255, "ds_read_b128", {load<u32, 4>}},
    {DS, 55, "ds_read2_b32", {load_two<u32, 1>}},
    {DS, 56, "ds_read2st64_b32", {load_two<u32, 64>}},
    {DS, 119, "ds_read2_b64", {load_two<u64, 1>}},
    {DS, 120, "ds_read2st64_b64", {load_two<u64, 64>}},
    {DS, 86, "ds_read_u8_d16", {load_half<u8, 0>}},
    {DS, 87, "ds_read_u8_d16_hi", {load_half<u8, 16>}},
    {DS, 88, "ds_read_i8_d16", {load_half<i8, 0>}},
    {DS, 89, "ds_read_i8_d16_hi", {load_half<i8, 16>}},
    {DS, 90, "ds_read_u16_d16", {load_half<u16, 0>}},
    {DS, 91, "ds_read_u16_d16_hi", {load_half<u16, 16>}},

    {DS, 30, "ds_write_b8", {store<u8>}},
    {DS, 31, "ds_write_b16", {store<u16>}},
    {DS, 13, "ds_write_b32", {store_dword}},
    {DS, 77, "ds_write_b64", {store<u64>}},
    {DS, 222, "ds_write_b96", {store<u32, 3>}},
    {DS, 223, "ds_write_b128", {store<u32, 4>}},
    {DS, 14, "ds_write2_b32", {store_two<u32, 1>}},
    {DS, 15, "ds_write2st64_b32", {store_two<u32, 64>}},
    {DS, 78, "ds_write2_b64", {store_two<u64, 1>}},
    {DS, 79, "ds_write2st64_b64", {store_two<u64, 64>}},
    {DS, 84, "ds_write_b8_d16_hi", {store_high_half<u8>}},
    {DS, 85, "ds_write_b16_d16_hi", {store_high_half<u16>}},

    {DS, 0, "ds_add_u32", {atomic<updates::add<u32>>}},
    {DS, 1, "ds_sub_u32", {atomic<updates::subtract<u32>>}},
    {DS, 2, "ds_rsub_u32", {atomic<subtract_from<u32>>}},
    {DS, 3, "ds_inc_u32", {atomic<updates::increment<u32>>}},
    {DS, 4, "ds_dec_u32", {atomic<updates::decrement<u32>>}},
    {DS, 5, "ds_min_i32", {atomic<updates::min<i32>>}},
    {DS, 6, "ds_max_i32", {atomic<updates::max<i32>>}},
    {DS, 7, "ds_min_u32", {atomic<updates::min<u32>>}},
    {DS, 8, "ds_max_u32", {atomic<updates::max<u32>>}},
    {DS, 9, "ds_and_b32", {atomic<updates::bit_and<u32>>}},
    {DS, 10, "ds_or_b32", {atomic<updates::bit_or<u32>>}},
    {DS, 11, "ds_xor_b32", {atomic<updates::bit_xor<u32>>}},
    {DS, 12, "ds_mskor_b32", {atomic<mask_and_or<u32>>}},
    {DS, 16, "ds_cmpst_b32", {atomic<store_if_equal<u32>>}},
    {DS, 18, "ds_min_f32", {atomic<keep_least<f32>>}},
    {DS, 19, "ds_max_f32", {atomic<keep_greatest<f32>>}},
    {DS, 21, "ds_add_f32", {atomic<updates::add<f32>>}},

    {DS, 32, "ds_add_rtn_u32", {atomic<updates::add<u32>>}},
    {DS, 33, "ds_sub_rtn_u32", {atomic<updates::subtract<u32>>}},
    {DS, 34, "ds_rsub_rtn_u32", {atomic<subtract_from<u32>>}},
    {DS, 35, "ds_inc_rtn_u32", {atomic<updates::increment<u32>>}},
    {DS, 36, "ds_dec_rtn_u32", {atomic<updates::decrement<u32>>}},
    {DS, 37, "ds_min_rtn_i32", {atomic<updates::min<i32>>}},
    {DS, 38, "ds_max_rtn_i32", {atomic<updates::max<i32>>}},
    {DS, 39, "ds_min_rtn_u32", {atomic<updates::min<u32>>}},
    {DS, 40, "ds_max_rtn_u32", {atomic<updates::max<u32>>}},
    {DS, 41, "ds_and_rtn_b32", {atomic<updates::bit_and<u32>>}},
    {DS, 42, "ds_or_rtn_b32", {atomic<updates::bit_or<u32>>}},
    {DS, 43, "ds_xor_rtn_b32", {atomic<updates::bit_xor<u32>>}},
    {DS, 44, "ds_mskor_rtn_b32", {atomic<mask_and_or<u32>>}},
    {DS, 45, "ds_wrxchg_rtn_b32", {atomic<updates::swap<u32>>}},
    {DS, 48, "ds_cmpst_rtn_b32", {atomic<store_if_equal<u32>>}},
    {DS, 50, "ds_min_rtn_f32", {atomic<keep_least<f32>>}},
    {DS, 51, "ds_max_rtn_f32", {atomic<keep_greatest<f32>>}},
    {DS, 53, "ds_add_rtn_f32", {atomic<updates::add<f32>>}},

    {DS, 64, "ds_add_u64", {atomic<updates::add<u64>>}},
    {DS, 65, "ds_sub_u64", {atomic<updates::subtract<u64>>}},
    {DS, 66, "ds_rsub_u64", {atomic<subtract_from<u64>>}},
    {DS, 67, "ds_inc_u64", {atomic<updates::increment<u64>>}},
    {DS, 68, "ds_dec_u64", {atomic<updates::decrement<u64>>}},
    {DS, 69, "ds_min_i64", {atomic<updates::min<i64>>}},
    {DS, 70, "ds_max_i64", {atomic<updates::max<i64>>}},
    {DS, 71, "ds_min_u64", {atomic<updates::min<u64>>}},
    {DS, 72, "ds_max_u64", {atomic<updates::max<u64>>}},
    {DS, 73, "ds_and_b64", {atomic<updates::bit_and<u64>>}},
    {DS, 74, "ds_or_b64", {atomic<updates::bit_or<u64>>}},
    {DS, 75, "ds_xor_b64", {atomic<updates::bit_xor<u64>>}},
    {DS, 76, "ds_mskor_b64", {atomic<mask_and_or<u64>>}},
    {DS, 80, "ds_cmpst_b64", {atomic<store_if_equal<u64>>}},
    {DS, 82, "ds_min_f64", {atomic<keep_least<f64>>}},
    {DS, 83, "ds_max_f64", {atomic<keep_greatest<f64>>}},

    {DS, 96, "ds_add_rtn_u64", {atomic<updates::add<u64>>}},
    {DS, 97, "ds_sub_rtn_u64", {atomic<updates::subtract<u64>>}},
    {DS, 98, "ds_rsub_rtn_u64", {atomic<subtract_from<u64>>}},
    {DS, 99, "ds_inc_rtn_u64", {atomic<updates::increment<u64>>}},
    {DS, 100, "ds_dec_rtn_u64", {atomic<updates::decrement<u64>>}},
    {DS, 101, "ds_min_rtn_i64", {atomic<updates::min<i64>>}},
    {DS, 102, "ds_max_rtn_i64", {atomic<updates::max<i64>>}},
    {DS, 103, "ds_min_rtn_u64", {atomic<updates::min<u64>>}},
    {DS, 104, "ds_max_rtn_u64", {atomic<updates::max<u64>>}},
    {DS, 105, "ds_and_rtn_b64", {atomic<updates::bit_and<u64>>}},
    {DS, 106, "ds_or_rtn_b64", {atomic<updates::bit_or<u64>>}},
    {DS, 107, "ds_xor_rtn_b64", {atomic<updates::bit_xor<u64>>}},
    {DS, 108, "ds_mskor_rtn_b64", {atomic<mask_and_or<u64>>}},
    {DS, 109, "ds_wrxchg_rtn_b64", {atomic<updates::swap<u64>>}},
    {DS, 112, "ds_cmpst_rtn_b64", {atomic<store_if_equal<u64>>}},
    {DS, 114, "ds_min_rtn_f64", {atomic<keep_least<f64>>}},
    {DS, 115, "ds_max_rtn_f64", {atomic<keep_greatest<f64>>}},
};
}

std::span<const Opcode> lds_opcodes() { return LDS_OPCODES; }
