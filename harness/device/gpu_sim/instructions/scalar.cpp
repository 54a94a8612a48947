/* Scalar arithmetic. A bool parameter is SCC, and so is a bool result.
 * In SOP1 and SOPK the second parameter is the destination's old value. In SOPK the first is the immediate. */
#include "../stop.h"
#include "../wave.h"
#include "tables.h"

namespace {
struct ScalarReader {
  const Wave &wave;
  const Instruction &instruction;

  template <typename T> T read(u32 index) const {
    if constexpr (std::is_same_v<T, bool>) return wave.scc;
    else return T(wave.scalar(instruction.sources[index]));
  }
};

template <typename Lambda> auto scalar_result(const Wave &wave, const Instruction &instruction) {
  return Signature<Lambda>::call(ScalarReader{wave, instruction});
}

template <typename Lambda> constexpr Behaviour scalar(Lambda /*operation*/) {
  return Signature<Lambda>::behaviour([](Wave &wave, const Instruction &instruction) {
    const auto result = scalar_result<Lambda>(wave, instruction);
    using Result = std::remove_const_t<decltype(result)>;
    if constexpr (std::is_same_v<Result, bool>) {
      wave.scc = result;
    } else if constexpr (TRAITS_OF<Result> == WRITES_CARRY) {
      wave.set(instruction.destination, result.value);
      wave.scc = result.carry;
    } else {
      wave.set(instruction.destination, result);
    }
  });
}

/* The result becomes EXEC, and the destination gets the old EXEC, which is also the second parameter. */
template <typename Lambda> constexpr Behaviour save_exec(Lambda /*operation*/) {
  return Signature<Lambda>::behaviour([](Wave &wave, const Instruction &instruction) {
    const u64 before = wave.exec(), after = Lambda()(wave.scalar(instruction.sources[0]), before);
    wave.set(instruction.destination, before);
    wave.set(EXEC, after);
    wave.scc = after != 0;
  });
}

/* M0 is added to the source's or the destination's register number. */
template <typename T, bool INDEXES_SOURCE> constexpr Behaviour move_relative() {
  const auto execute = [](Wave &wave, const Instruction &instruction) {
    Source source = instruction.sources[0];
    const u64 index = u64(INDEXES_SOURCE ? source.index : instruction.destination) + wave.s[M0];
    if (index >= VCC) throw Unsupported{"an index beyond the registers in"};
    if (INDEXES_SOURCE) source.index = index;
    wave.set(INDEXES_SOURCE ? instruction.destination : index, T(wave.scalar(source)));
  };
  return {execute, TYPE_OF<T>, {TYPE_OF<T>}};
}

template <typename T> constexpr WithCarry<T> nonzero(T value) { return {value, value != 0}; }
constexpr WithCarry<u32> with_carry(u64 exact) { return {u32(exact), exact >> 32 != 0}; }
constexpr WithCarry<i32> with_overflow(i64 exact) { return {i32(exact), exact != i32(exact)}; }
template <typename T> constexpr WithCarry<T> first_if(bool condition, T a, T b) { return {condition ? a : b, condition}; }
template <typename T> constexpr auto extract(T value, u32 field) {
  return nonzero(bit_field(value, field % WIDTH<T>, bits(field, 16, 7)));
}
constexpr u32 absolute(u32 value) { return i32(value) < 0 ? -value : value; }

/* Sets each group of four bits in which any is set. */
template <typename T> constexpr T whole_quads(T value) {
  return ((value | value >> 1 | value >> 2 | value >> 3) & T(0x1111111111111111)) * 15;
}

constexpr Opcode SCALAR_OPCODES[] = {
    {SOP2, 0, "s_add_u32", scalar([](u32 a, u32 b) { return add_with_carry(a, b, false); })},
    {SOP2, 1, "s_sub_u32", scalar([](u32 a, u32 b) { return subtract_with_borrow(a, b, false); })},
    {SOP2, 2, "s_add_i32", scalar([](i32 a, i32 b) { return with_overflow(i64(a) + b); })},
    {SOP2, 3, "s_sub_i32", scalar([](i32 a, i32 b) { return with_overflow(i64(a) - b); })},
    {SOP2, 4, "s_addc_u32", scalar([](u32 a, u32 b, bool scc) { return add_with_carry(a, b, scc); })},
    {SOP2, 5, "s_subb_u32", scalar([](u32 a, u32 b, bool scc) { return subtract_with_borrow(a, b, scc); })},
    {SOP2, 6, "s_min_i32", scalar([](i32 a, i32 b) { return first_if(a < b, a, b); })},
    {SOP2, 7, "s_min_u32", scalar([](u32 a, u32 b) { return first_if(a < b, a, b); })},
    {SOP2, 8, "s_max_i32", scalar([](i32 a, i32 b) { return first_if(a > b, a, b); })},
    {SOP2, 9, "s_max_u32", scalar([](u32 a, u32 b) { return first_if(a > b, a, b); })},
    {SOP2, 10, "s_cselect_b32", scalar([](u32 a, u32 b, bool scc) { return scc ? a : b; })},
    {SOP2, 11, "s_cselect_b64", scalar([](u64 a, u64 b, bool scc) { return scc ? a : b; })},
    {SOP2, 12, "s_and_b32", scalar([](u32 a, u32 b) { return nonzero(a & b); })},
    {SOP2, 13, "s_and_b64", scalar([](u64 a, u64 b) { return nonzero(a & b); })},
    {SOP2, 14, "s_or_b32", scalar([](u32 a, u32 b) { return nonzero(a | b); })},
    {SOP2, 15, "s_or_b64", scalar([](u64 a, u64 b) { return nonzero(a | b); })},
    {SOP2, 16, "s_xor_b32", scalar([](u32 a, u32 b) { return nonzero(a ^ b); })},
    {SOP2, 17, "s_xor_b64", scalar([](u64 a, u64 b) { return nonzero(a ^ b); })},
    {SOP2, 18, "s_andn2_b32", scalar([](u32 a, u32 b) { return nonzero(a & ~b); })},
    {SOP2, 19, "s_andn2_b64", scalar([](u64 a, u64 b) { return nonzero(a & ~b); })},
    {SOP2, 20, "s_orn2_b32", scalar([](u32 a, u32 b) { return nonzero(a | ~b); })},
    {SOP2, 21, "s_orn2_b64", scalar([](u64 a, u64 b) { return nonzero(a | ~b); })},
    {SOP2, 22, "s_nand_b32", scalar([](u32 a, u32 b) { return nonzero(~(a & b)); })},
    {SOP2, 23, "s_nand_b64", scalar([](u64 a, u64 b) { return nonzero(~(a & b)); })},
    {SOP2, 24, "s_nor_b32", scalar([](u32 a, u32 b) { return nonzero(~(a | b)); })},
    {SOP2, 25, "s_nor_b64", scalar([](u64 a, u64 b) { return nonzero(~(a | b)); })},
    {SOP2, 26, "s_xnor_b32", scalar([](u32 a, u32 b) { return nonzero(~(a ^ b)); })},
    {SOP2, 27, "s_xnor_b64", scalar([](u64 a, u64 b) { return nonzero(~(a ^ b)); })},
    {SOP2, 28, "s_lshl_b32", scalar([](u32 a, u32 b) { return nonzero(a << b % 32); })},
    {SOP2, 29, "s_lshl_b64", scalar([](u64 a, u32 b) { return nonzero(a << b % 64); })},
    {SOP2, 30, "s_lshr_b32", scalar([](u32 a, u32 b) { return nonzero(a >> b % 32); })},
    {SOP2, 31, "s_lshr_b64", scalar([](u64 a, u32 b) { return nonzero(a >> b % 64); })},
    {SOP2, 32, "s_ashr_i32", scalar([](i32 a, u32 b) { return nonzero(a >> b % 32); })},
    {SOP2, 33, "s_ashr_i64", scalar([](i64 a, u32 b) { return nonzero(a >> b % 64); })},
    {SOP2, 34, "s_bfm_b32", scalar([](u32 a, u32 b) { return bit_mask<u32>(a, b); })},
    {SOP2, 35, "s_bfm_b64", scalar([](u32 a, u32 b) { return bit_mask<u64>(a, b); })},
    {SOP2, 36, "s_mul_i32", scalar([](u32 a, u32 b) { return a * b; })},
    {SOP2, 37, "s_bfe_u32", scalar([](u32 a, u32 b) { return extract(a, b); })},
    {SOP2, 38, "s_bfe_i32", scalar([](i32 a, u32 b) { return extract(a, b); })},
    {SOP2, 39, "s_bfe_u64", scalar([](u64 a, u32 b) { return extract(a, b); })},
    {SOP2, 40, "s_bfe_i64", scalar([](i64 a, u32 b) { return extract(a, b); })},
    {SOP2, 42, "s_absdiff_i32", scalar([](u32 a, u32 b) { return nonzero(absolute(a - b)); })},
    {SOP2, 44, "s_mul_hi_u32", scalar([](u32 a, u32 b) { return u32(u64(a) * b >> 32); })},
    {SOP2, 45, "s_mul_hi_i32", scalar([](i32 a, i32 b) { return i32(i64(a) * b >> 32); })},
    {SOP2, 46, "s_lshl1_add_u32", scalar([](u32 a, u32 b) { return with_carry((u64(a) << 1) + b); })},
    {SOP2, 47, "s_lshl2_add_u32", scalar([](u32 a, u32 b) { return with_carry((u64(a) << 2) + b); })},
    {SOP2, 48, "s_lshl3_add_u32", scalar([](u32 a, u32 b) { return with_carry((u64(a) << 3) + b); })},
    {SOP2, 49, "s_lshl4_add_u32", scalar([](u32 a, u32 b) { return with_carry((u64(a) << 4) + b); })},
    {SOP2, 50, "s_pack_ll_b32_b16", scalar([](u32 a, u32 b) { return join_halves(b, a); })},
    {SOP2, 51, "s_pack_lh_b32_b16", scalar([](u32 a, u32 b) { return join_halves(b >> 16, a); })},
    {SOP2, 52, "s_pack_hh_b32_b16", scalar([](u32 a, u32 b) { return join_halves(b >> 16, a >> 16); })},

    {SOPK, 0, "s_movk_i32", scalar([](i32 k) { return k; })},
    {SOPK, 1, "s_cmovk_i32", scalar([](i32 k, i32 old, bool scc) { return scc ? k : old; })},
    {SOPK, 2, "s_cmpk_eq_i32", scalar([](i32 k, i32 a) { return a == k; })},
    {SOPK, 3, "s_cmpk_lg_i32", scalar([](i32 k, i32 a) { return a != k; })},
    {SOPK, 4, "s_cmpk_gt_i32", scalar([](i32 k, i32 a) { return a > k; })},
    {SOPK, 5, "s_cmpk_ge_i32", scalar([](i32 k, i32 a) { return a >= k; })},
    {SOPK, 6, "s_cmpk_lt_i32", scalar([](i32 k, i32 a) { return a < k; })},
    {SOPK, 7, "s_cmpk_le_i32", scalar([](i32 k, i32 a) { return a <= k; })},
    {SOPK, 8, "s_cmpk_eq_u32", scalar([](u16 k, u32 a) { return a == k; })},
    {SOPK, 9, "s_cmpk_lg_u32", scalar([](u16 k, u32 a) { return a != k; })},
    {SOPK, 10, "s_cmpk_gt_u32", scalar([](u16 k, u32 a) { return a > k; })},
    {SOPK, 11, "s_cmpk_ge_u32", scalar([](u16 k, u32 a) { return a >= k; })},
    {SOPK, 12, "s_cmpk_lt_u32", scalar([](u16 k, u32 a) { return a < k; })},
    {SOPK, 13, "s_cmpk_le_u32", scalar([](u16 k, u32 a) { return a <= k; })},
    {SOPK, 14, "s_addk_i32", scalar([](i32 k, i32 old) { return with_overflow(i64(old) + k); })},
    {SOPK, 15, "s_mulk_i32", scalar([](u32 k, u32 old) { return old * k; })},

    {SOP1, 0, "s_mov_b32", scalar([](u32 a) { return a; })},
    {SOP1, 1, "s_mov_b64", scalar([](u64 a) { return a; })},
    {SOP1, 2, "s_cmov_b32", scalar([](u32 a, u32 old, bool scc) { return scc ? a : old; })},
    {SOP1, 3, "s_cmov_b64", scalar([](u64 a, u64 old, bool scc) { return scc ? a : old; })},
    {SOP1, 4, "s_not_b32", scalar([](u32 a) { return nonzero(~a); })},
    {SOP1, 5, "s_not_b64", scalar([](u64 a) { return nonzero(~a); })},
    {SOP1, 6, "s_wqm_b32", scalar([](u32 a) { return nonzero(whole_quads(a)); })},
    {SOP1, 7, "s_wqm_b64", scalar([](u64 a) { return nonzero(whole_quads(a)); })},
    {SOP1, 8, "s_brev_b32", scalar([](u32 a) { return reverse_bits(a); })},
    {SOP1, 9, "s_brev_b64", scalar([](u64 a) { return reverse_bits(a); })},
    {SOP1, 10, "s_bcnt0_i32_b32", scalar([](u32 a) { return nonzero(std::popcount(~a)); })},
    {SOP1, 11, "s_bcnt0_i32_b64", scalar([](u64 a) { return nonzero(std::popcount(~a)); })},
    {SOP1, 12, "s_bcnt1_i32_b32", scalar([](u32 a) { return nonzero(std::popcount(a)); })},
    {SOP1, 13, "s_bcnt1_i32_b64", scalar([](u64 a) { return nonzero(std::popcount(a)); })},
    {SOP1, 14, "s_ff0_i32_b32", scalar([](u32 a) { return first_one_from_low(~a); })},
    {SOP1, 15, "s_ff0_i32_b64", scalar([](u64 a) { return first_one_from_low(~a); })},
    {SOP1, 16, "s_ff1_i32_b32", scalar([](u32 a) { return first_one_from_low(a); })},
    {SOP1, 17, "s_ff1_i32_b64", scalar([](u64 a) { return first_one_from_low(a); })},
    {SOP1, 18, "s_flbit_i32_b32", scalar([](u32 a) { return first_one_from_high(a); })},
    {SOP1, 19, "s_flbit_i32_b64", scalar([](u64 a) { return first_one_from_high(a); })},
    {SOP1, 20, "s_flbit_i32", scalar([](i32 a) { return first_unlike_sign(a); })},
    {SOP1, 21, "s_flbit_i32_i64", scalar([](i64 a) { return first_unlike_sign(a); })},
    {SOP1, 22, "s_sext_i32_i8", scalar([](u32 a) { return signed_bits(a, 0, 8); })},
    {SOP1, 23, "s_sext_i32_i16", scalar([](u32 a) { return signed_bits(a, 0, 16); })},
    {SOP1, 24, "s_bitset0_b32", scalar([](u32 a, u32 old) { return old & ~bit_mask<u32>(1, a); })},
    {SOP1, 25, "s_bitset0_b64", scalar([](u32 a, u64 old) { return old & ~bit_mask<u64>(1, a); })},
    {SOP1, 26, "s_bitset1_b32", scalar([](u32 a, u32 old) { return old | bit_mask<u32>(1, a); })},
    {SOP1, 27, "s_bitset1_b64", scalar([](u32 a, u64 old) { return old | bit_mask<u64>(1, a); })},
    {SOP1, 32, "s_and_saveexec_b64", save_exec([](u64 a, u64 b) { return a & b; })},
    {SOP1, 33, "s_or_saveexec_b64", save_exec([](u64 a, u64 b) { return a | b; })},
    {SOP1, 34, "s_xor_saveexec_b64", save_exec([](u64 a, u64 b) { return a ^ b; })},
    {SOP1, 35, "s_andn2_saveexec_b64", save_exec([](u64 a, u64 b) { return a & ~b; })},
    {SOP1, 36, "s_orn2_saveexec_b64", save_exec([](u64 a, u64 b) { return a | ~b; })},
    {SOP1, 37, "s_nand_saveexec_b64", save_exec([](u64 a, u64 b) { return ~(a & b); })},
    {SOP1, 38, "s_nor_saveexec_b64", save_exec([](u64 a, u64 b) { return ~(a | b); })},
    {SOP1, 39, "s_xnor_saveexec_b64", save_exec([](u64 a, u64 b) { return ~(a ^ b); })},
    {SOP1, 42, "s_movrels_b32", move_relative<u32, true>()},
    {SOP1, 43, "s_movrels_b64", move_relative<u64, true>()},
    {SOP1, 44, "s_movreld_b32", move_relative<u32, false>()},
    {SOP1, 45, "s_movreld_b64", move_relative<u64, false>()},
    {SOP1, 48, "s_abs_i32", scalar([](u32 a) { return nonzero(absolute(a)); })},
    {SOP1, 51, "s_andn1_saveexec_b64", save_exec([](u64 a, u64 b) { return ~a & b; })},
    {SOP1, 52, "s_orn1_saveexec_b64", save_exec([](u64 a, u64 b) { return ~a | b; })},

    {SOPC, 0, "s_cmp_eq_i32", scalar([](i32 a, i32 b) { return a == b; })},
    {SOPC, 1, "s_cmp_lg_i32", scalar([](i32 a, i32 b) { return a != b; })},
    {SOPC, 2, "s_cmp_gt_i32", scalar([](i32 a, i32 b) { return a > b; })},
    {SOPC, 3, "s_cmp_ge_i32", scalar([](i32 a, i32 b) { return a >= b; })},
    {SOPC, 4, "s_cmp_lt_i32", scalar([](i32 a, i32 b) { return a < b; })},
    {SOPC, 5, "s_cmp_le_i32", scalar([](i32 a, i32 b) { return a <= b; })},
    {SOPC, 6, "s_cmp_eq_u32", scalar([](u32 a, u32 b) { return a == b; })},
    {SOPC, 7, "s_cmp_lg_u32", scalar([](u32 a, u32 b) { return a != b; })},
    {SOPC, 8, "s_cmp_gt_u32", scalar([](u32 a, u32 b) { return a > b; })},
    {SOPC, 9, "s_cmp_ge_u32", scalar([](u32 a, u32 b) { return a >= b; })},
    {SOPC, 10, "s_cmp_lt_u32", scalar([](u32 a, u32 b) { return a < b; })},
    {SOPC, 11, "s_cmp_le_u32", scalar([](u32 a, u32 b) { return a <= b; })},
    {SOPC, 12, "s_bitcmp0_b32", scalar([](u32 a, u32 b) { return !bit(a, b % 32); })},
    {SOPC, 13, "s_bitcmp1_b32", scalar([](u32 a, u32 b) { return bit(a, b % 32); })},
    {SOPC, 14, "s_bitcmp0_b64", scalar([](u64 a, u32 b) { return !bit(a, b % 64); })},
    {SOPC, 15, "s_bitcmp1_b64", scalar([](u64 a, u32 b) { return bit(a, b % 64); })},
    {SOPC, 18, "s_cmp_eq_u64", scalar([](u64 a, u64 b) { return a == b; })},
    {SOPC, 19, "s_cmp_lg_u64", scalar([](u64 a, u64 b) { return a != b; })},
};
}

std::span<const Opcode> scalar_opcodes() { return SCALAR_OPCODES; }
