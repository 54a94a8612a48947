/* Moves the operands and results of vector arithmetic between a wave's registers and arrays of lanes. */
#pragma once
#include "../wave.h"

/* Each source as 64 values, after its modifiers. The high halves of 64-bit values are in the next Lanes. */
struct LaneInputs {
  std::array<const Lanes *, 4> sources;
  bool clamps;
};

/* Room for the low and high halves of values that are not in a vector register. */
using LanePair = std::array<Lanes, 2>;

/* A lane's flag is all ones or zero. */
struct LaneOutputs { LanePair values; Lanes flags; };

constexpr auto LANE_BITS = [] {
  std::array<u32, 32> table{};
  for (u32 lane = 0; lane < 32; lane++) table[lane] = 1U << lane;
  return table;
}();

inline void mask_to_lanes(u64 mask, Lanes &flags) {
  for (u32 lane = 0; lane < 32; lane++) {
    flags[lane] = u32(mask) & LANE_BITS[lane] ? ~0U : 0;
    flags[lane + 32] = u32(mask >> 32) & LANE_BITS[lane] ? ~0U : 0;
  }
}

inline u64 lanes_to_mask(const Lanes &flags) {
  u32 low = 0, high = 0;
  for (u32 lane = 0; lane < 32; lane++) {
    low |= flags[lane] & LANE_BITS[lane];
    high |= flags[lane + 32] & LANE_BITS[lane];
  }
  return join(high, low);
}

inline void write_lanes(Lanes &destination, const Lanes &values, u64 mask) {
  if (mask == ALL_LANES) {
    destination = values;
    return;
  }
  Lanes chosen;
  mask_to_lanes(mask, chosen);
  for (u32 lane = 0; lane < LANES; lane++) chosen[lane] = (values[lane] & chosen[lane]) | (destination[lane] & ~chosen[lane]);
  destination = chosen;
}

/* Gives every lane the value of a constant or a scalar register, or its own bit of a mask. */
inline const Lanes *spread_scalar(const Wave &wave, const Source &source, Type type, LanePair &copy) {
  if (type == Type::FLAG) {
    mask_to_lanes(wave.scalar(source), copy[0]);
  } else {
    copy[0].fill(u32(wave.scalar(source)));
    if (is_64_bit(type)) copy[1].fill(wave.scalar(source) >> 32);
  }
  return copy.data();
}

/* The same for 32 bits. Loops use the same few values again and again, so the thread keeps them. */
inline const Lanes &spread_dword(const Wave &wave, const Source &source, u32 operand) {
  auto &kept = wave.caches->spread_dwords[operand];
  Lanes &lanes = kept[(source.index + source.constant) % kept.size()];
  const auto value = u32(wave.scalar(source));
  if (lanes[0] != value) lanes.fill(value);
  return lanes;
}

inline void write_values(Lanes *destination, Type type, const LaneOutputs &outputs, u64 enabled) {
  write_lanes(destination[0], outputs.values[0], enabled);
  if (is_64_bit(type)) write_lanes(destination[1], outputs.values[1], enabled);
}

inline void write_flags(Wave &wave, const Instruction &instruction, const LaneOutputs &outputs, u64 enabled) {
  const u64 mask = lanes_to_mask(outputs.flags) & enabled;
  wave.set(instruction.flag_destination, mask);
  if (instruction.behaviour->traits & WRITES_EXEC) wave.set(EXEC, mask);
}
