/* Decodes vector arithmetic. VOP1, VOP2, VOPC, VOP3, VOP3P, SDWA and DPP all become one form. */
#include "decode.h"
#include "stop.h"
#include "wave.h"

namespace {
constexpr u32 SDWA_CODE = 249, DPP_CODE = 250;
/* Where each group of opcodes starts in the numbering of VOP3. Comparisons start at 0. */
constexpr u32 FIRST_VOP2 = 256, FIRST_VOP1 = 320, FIRST_PACKED = 896;
constexpr Part LOW_HALF{0, 16}, HIGH_HALF{16, 16};

void decode_operands(Instruction &instruction, u64 words, u32 number, std::array<u32, 4> codes) {
  const Behaviour &behaviour = set_opcode(instruction, Encoding::VALU, number);
  if (behaviour.traits & ACCUMULATES) codes[2] = FIRST_VGPR_CODE + instruction.destination;
  if (behaviour.traits & LITERAL_FACTOR) codes = {codes[0], LITERAL_CODE, codes[1]};
  if (behaviour.traits & LITERAL_TERM) codes[2] = LITERAL_CODE;
  instruction.uses_floats = is_float(behaviour.result);
  for (u32 index = 0; index < codes.size(); index++) {
    const Type type = behaviour.sources[index];
    Source &source = instruction.sources[index];
    if (type == Type::CONDITION) source.constant = number % 16;
    else if (type != Type::NONE && type != Type::LANE_NUMBER) source = decode_source(instruction, words, codes[index], type);
    source.type = type;
    instruction.uses_floats |= is_float(type);
  }
  if (behaviour.traits & KEEPS_OTHER_HALF) {
    instruction.written_part = behaviour.traits & WRITES_HIGH_HALF ? HIGH_HALF : LOW_HALF;
    instruction.keeps_other_bits = true;
  }
}

void set_output_modifiers(Instruction &instruction, bool clamps, u32 multiplier) {
  const Behaviour &behaviour = *instruction.behaviour;
  if (multiplier) throw Unsupported{"the output multiplier of"};
  if (clamps && !is_float(behaviour.result) && !(behaviour.traits & CAN_SATURATE)) throw Unsupported{"the clamp of"};
  instruction.clamps = clamps;
}

Part sdwa_part(u32 select, bool extends_sign) {
  if (select < 4) return {u8(select * 8), 8, extends_sign};
  if (select < 6) return {u8((select - 4) * 16), 16, extends_sign};
  return {};
}

/* Sub-dword addressing: operands and the result are bytes or halves of registers. */
void decode_sdwa(Instruction &instruction, u32 extra, bool is_comparison) {
  for (u32 index = 0; index < 2; index++) {
    const u32 fields = extra >> (16 + index * 8);
    Source &source = instruction.sources[index];
    source.part = sdwa_part(bits(fields, 0, 3), bit(fields, 3));
    source.neg = bit(fields, 4);
    source.abs = bit(fields, 5);
  }
  if (is_comparison) {
    if (bit(extra, 15)) instruction.flag_destination = bits(extra, 8, 7);
    return;
  }
  const u32 other_bits = bits(extra, 11, 2);
  instruction.written_part = sdwa_part(bits(extra, 8, 3), other_bits == 1);
  instruction.keeps_other_bits = other_bits == 2;
  set_output_modifiers(instruction, bit(extra, 13), bits(extra, 14, 2));
}

void decode_dpp(Instruction &instruction, u32 extra) {
  Dpp &dpp = instruction.dpp;
  dpp = {.is_used = true, .fills_with_zero = bit(extra, 19), .control = u16(bits(extra, 8, 9))};
  for (u32 lane = 0; lane < LANES; lane++) {
    const u32 row = lane / 16, bank = lane / 4 % 4;
    dpp.written_lanes |= u64(bit(extra, 28 + row) && bit(extra, 24 + bank)) << lane;
  }
  for (u32 index = 0; index < 2; index++) {
    instruction.sources[index].neg = bit(extra, 20 + index * 2);
    instruction.sources[index].abs = bit(extra, 21 + index * 2);
  }
}

void decode_vop3_modifiers(Instruction &instruction, u64 words) {
  const Behaviour &behaviour = *instruction.behaviour;
  set_output_modifiers(instruction, bit(words, 15), bits(words, 59, 2));
  for (u32 index = 0; index < 3; index++) instruction.sources[index].neg = bit(words, 61 + index);
  if (behaviour.traits & WRITES_CARRY) { /* its register takes the place of the fields below */
    instruction.flag_destination = bits(words, 8, 7);
    return;
  }
  instruction.flag_destination = bits(words, 0, 7);
  for (u32 index = 0; index < 3; index++) {
    instruction.sources[index].abs = bit(words, 8 + index);
    if (bit(words, 11 + index)) instruction.sources[index].part = HIGH_HALF;
  }
  if (bit(words, 14)) {
    if (!(behaviour.traits & KEEPS_OTHER_HALF)) throw Unsupported{"the op_sel of"};
    instruction.written_part = HIGH_HALF;
  }
}

void decode_vop3p_modifiers(Instruction &instruction, u64 words) {
  set_output_modifiers(instruction, bit(words, 15), 0);
  for (u32 index = 0; index < 3; index++) {
    Source &low = instruction.sources[index], &high = instruction.high_sources[index];
    const bool op_sel = bit(words, 11 + index), op_sel_hi = bit(words, index < 2 ? 59 + index : 14);
    const bool neg_hi = bit(words, 8 + index);
    low.neg = bit(words, 61 + index);
    if (instruction.behaviour->traits & MIXES_PRECISIONS) { /* here op_sel_hi means f16, and neg_hi means abs */
      if (op_sel_hi) low.constant = decode_source(instruction, words, bits(words, 32 + index * 9, 9), Type::F16).constant;
      if (op_sel_hi) low.part = op_sel ? HIGH_HALF : LOW_HALF;
      low.widens_half = op_sel_hi;
      low.abs = neg_hi;
    } else {
      high = low;
      low.part = op_sel ? HIGH_HALF : LOW_HALF;
      high.part = op_sel_hi ? HIGH_HALF : LOW_HALF;
      high.neg = neg_hi;
      high.is_modified = true;
    }
  }
}

void mark_modifiers(Instruction &instruction) {
  instruction.is_modified = instruction.clamps || instruction.dpp.is_used || instruction.written_part.count != 32;
  for (Source &source : instruction.sources) {
    source.is_modified = source.part.count != 32 || source.abs || source.neg || source.widens_half;
    instruction.is_modified |= source.is_modified;
  }
}
}

void decode_short_vector(Instruction &instruction, u64 words) {
  const u32 vop2_number = bits(words, 25, 6), first = bits(words, 0, 9), extra = words >> 32;
  const bool is_comparison = vop2_number == 62, is_vop1 = vop2_number == 63;
  u32 number = FIRST_VOP2 + vop2_number;
  if (is_comparison) number = bits(words, 17, 8);
  if (is_vop1) number = FIRST_VOP1 + bits(words, 9, 8);

  std::array<u32, 4> codes = {first, FIRST_VGPR_CODE + bits(words, 9, 8), VCC, VCC};
  if (first == SDWA_CODE || first == DPP_CODE) {
    instruction.size = 8;
    codes[0] = FIRST_VGPR_CODE + bits(extra, 0, 8);
  }
  if (first == SDWA_CODE && bit(extra, 23)) codes[0] -= FIRST_VGPR_CODE;
  if (first == SDWA_CODE && bit(extra, 31)) codes[1] -= FIRST_VGPR_CODE;

  instruction.destination = bits(words, 17, 8);
  instruction.flag_destination = VCC;
  decode_operands(instruction, words, number, codes);
  if (first == SDWA_CODE) decode_sdwa(instruction, extra, is_comparison);
  if (first == DPP_CODE) decode_dpp(instruction, extra);
  mark_modifiers(instruction);
}

void decode_long_vector(Instruction &instruction, u64 words) {
  const u32 number = bits(words, 16, 10);
  instruction.destination = bits(words, 0, 8);
  decode_operands(instruction, words, number, {bits(words, 32, 9), bits(words, 41, 9), bits(words, 50, 9), VCC});
  if (number >= FIRST_PACKED) decode_vop3p_modifiers(instruction, words);
  else decode_vop3_modifiers(instruction, words);
  mark_modifiers(instruction);
}
