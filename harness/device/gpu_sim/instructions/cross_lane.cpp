/* Instructions that move values between lanes or registers. DPP is a modifier, and is in vector.cpp. */
#include "../stop.h"
#include "vector.h"

namespace {
void copy_lane_to_scalar(Wave &wave, const Instruction &instruction, u64 lane) {
  const Source &source = instruction.sources[0];
  if (wave.indexes_vgprs) throw Unsupported{"register indexing in"};
  const u32 value = source.kind == Source::VGPR ? wave.v[source.index][lane % LANES] : u32(wave.scalar(source));
  wave.set(instruction.destination % SGPR_COUNT, value);
}

void read_first_lane(Wave &wave, const Instruction &instruction) {
  copy_lane_to_scalar(wave, instruction, std::countr_zero(wave.exec()));
}

void read_lane(Wave &wave, const Instruction &instruction) {
  copy_lane_to_scalar(wave, instruction, wave.scalar(instruction.sources[1]));
}

void write_lane(Wave &wave, const Instruction &instruction) {
  wave.v[instruction.destination][wave.scalar(instruction.sources[1]) % LANES] = wave.scalar(instruction.sources[0]);
}

void swap_registers(Wave &wave, const Instruction &instruction) {
  Lanes &a = wave.v[instruction.destination], &b = wave.v[instruction.sources[0].index];
  for_lanes(wave.exec(), [&](u32 lane) { std::swap(a[lane], b[lane]); });
}

/* Each lane takes the value of the lane that `source_of` names, or 0 if that one is disabled. */
template <typename SourceOf> void gather(Wave &wave, const Instruction &instruction, const Lanes &values, SourceOf source_of) {
  Lanes result;
  for (u32 lane = 0; lane < LANES; lane++) {
    const u32 from = source_of(lane);
    result[lane] = bit(wave.exec(), from) ? values[from] : 0;
  }
  write_lanes(wave.v[instruction.destination], result, wave.exec());
}

void swizzle(Wave &wave, const Instruction &instruction) {
  const u32 pattern = instruction.immediate;
  if (pattern >= 0xc000) throw Unsupported{"the swizzle pattern of"};
  gather(wave, instruction, wave.v[instruction.addressing.vector], [&](u32 lane) {
    if (bit(pattern, 15)) return lane / 4 * 4 + bits(pattern, lane % 4 * 2, 2);
    return lane / 32 * 32 + (((lane & bits(pattern, 0, 5)) | bits(pattern, 5, 5)) ^ bits(pattern, 10, 5));
  });
}

u32 addressed_lane(const Wave &wave, const Instruction &instruction, u32 lane) {
  return (wave.v[instruction.addressing.vector][lane] + instruction.immediate) / 4 % LANES;
}

void permute_backward(Wave &wave, const Instruction &instruction) {
  gather(wave, instruction, wave.v[instruction.sources[0].index],
         [&](u32 lane) { return addressed_lane(wave, instruction, lane); });
}

void permute_forward(Wave &wave, const Instruction &instruction) {
  Lanes result{};
  const Lanes &values = wave.v[instruction.sources[0].index];
  for_lanes(wave.exec(), [&](u32 lane) { result[addressed_lane(wave, instruction, lane)] = values[lane]; });
  write_lanes(wave.v[instruction.destination], result, wave.exec());
}

constexpr Opcode CROSS_LANE_OPCODES[] = {
    {VALU, 322, "v_readfirstlane_b32", {read_first_lane, Type::B32, {Type::B32}}},
    {VALU, 649, "v_readlane_b32", {read_lane, Type::B32, {Type::B32, Type::B32}}},
    {VALU, 650, "v_writelane_b32", {write_lane, Type::B32, {Type::B32, Type::B32}}},
    {VALU, 401, "v_swap_b32", {swap_registers, Type::B32, {Type::B32}}},
    {DS, 61, "ds_swizzle_b32", {swizzle}},
    {DS, 62, "ds_permute_b32", {permute_forward}},
    {DS, 63, "ds_bpermute_b32", {permute_backward}},
};
}

std::span<const Opcode> cross_lane_opcodes() { return CROSS_LANE_OPCODES; }
