/* Turns a lambda for one lane into a vector instruction.
 * Only the loop over the lanes is compiled for each opcode. vector.cpp reads the operands and writes the result. */
#pragma once
#include "../wave.h"
#include "tables.h"

/* Each source as 64 values, after its modifiers. The high halves of 64-bit values are in the next Lanes. */
struct LaneInputs {
  std::array<const Lanes *, 4> sources;
  bool clamps;
};

/* A lane's flag is all ones or zero. */
struct LaneOutputs { Lanes low, high, flag; };

void execute_vector(Wave &wave, const Instruction &instruction);
/* Runs the lambda on the low halves, and again on the high halves. */
void execute_packed(Wave &wave, const Instruction &instruction);
void write_lanes(Lanes &destination, const Lanes &values, u64 mask);

struct LaneReader {
  const LaneInputs &inputs;
  u32 lane;

  template <typename T> [[gnu::always_inline]] T read(u32 index) const {
    if constexpr (std::is_same_v<T, LaneNumber>) return {lane};
    else if constexpr (std::is_same_v<T, bool>) return inputs.sources[index][0][lane] != 0;
    else if constexpr (sizeof(T) == 8) return from_raw<T>(join(inputs.sources[index][1][lane], inputs.sources[index][0][lane]));
    else return from_raw<T>(inputs.sources[index][0][lane]);
  }
};

struct LaneWriter {
  LaneOutputs &outputs;
  u32 lane;
  bool clamps;

  void write(bool flag) const { outputs.flag[lane] = flag ? ~0U : 0; }

  template <typename T> void write(T value) const {
    outputs.low[lane] = u32(raw(value));
    if constexpr (sizeof(T) == 8) outputs.high[lane] = raw(value) >> 32;
  }

  template <typename T> void write(WithCarry<T> result) const {
    write(result.value);
    write(result.carry);
  }

  template <typename T> void write(Exact<T> result) const { write(clamps ? saturate<T>(result.value) : T(result.value)); }
};

template <typename Lambda> [[gnu::flatten]] void compute_lanes(const LaneInputs &inputs, LaneOutputs &__restrict outputs) {
  const auto loop = [&](bool clamps) {
    for (u32 lane = 0; lane < LANES; lane++)
      LaneWriter{outputs, lane, clamps}.write(Signature<Lambda>::call(LaneReader{inputs, lane}));
  };
  /* Two loops, so that the usual one does no more than it must. */
  if (Signature<Lambda>::behaviour(nullptr).traits & CAN_SATURATE && inputs.clamps) loop(true);
  else loop(false);
}

/* A bool parameter is the lane's bit of VCC or of the third source, and a bool result is its bit of the mask. */
template <typename Lambda> constexpr Behaviour lanes(Lambda /*operation*/, Execute *execute = execute_vector) {
  Behaviour behaviour = Signature<Lambda>::behaviour(execute);
  behaviour.compute = compute_lanes<Lambda>;
  return behaviour;
}

template <typename Lambda> constexpr Behaviour packed(Lambda operation) { return lanes(operation, execute_packed); }
