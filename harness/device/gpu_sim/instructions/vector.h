/* Turns a lambda for one lane into a vector instruction. Only the loop over the lanes is compiled for each opcode. */
#pragma once
#include "operands.h"
#include "tables.h"

constexpr u32 USUAL_MODE = 0xf0; /* round to nearest, and keep all denormals */

void execute_modified(Wave &wave, const Instruction &instruction);
/* Runs the lambda on the low halves, and again on the high halves. */
void execute_packed(Wave &wave, const Instruction &instruction);

/* The usual case, with no modifiers. For speed it is compiled for each combination of types. */
template <Type RESULT, bool WRITES_FLAGS, std::array<Type, 4> SOURCES>
[[gnu::flatten]] void execute_vector(Wave &wave, const Instruction &instruction) {
  if (instruction.is_modified || wave.indexes_vgprs || (wave.mode != USUAL_MODE && instruction.uses_floats))
    return execute_modified(wave, instruction);
  std::array<LanePair, 4> copies;
  LaneInputs inputs{};
#pragma GCC unroll 4
  for (u32 index = 0; index < 4; index++) {
    const Source &source = instruction.sources[index];
    if (SOURCES[index] == Type::NONE) break;
    if (source.kind == Source::VGPR) inputs.sources[index] = &wave.v[source.index];
    else if (SOURCES[index] == Type::B32 || SOURCES[index] == Type::F32) inputs.sources[index] = &spread_dword(wave, source, index);
    else inputs.sources[index] = spread_scalar(wave, source, SOURCES[index], copies[index]);
  }
  LaneOutputs outputs;
  Lanes *const destination = &wave.v[instruction.destination];
  if (RESULT == Type::FLAG || wave.exec() == ALL_LANES) { /* no lane must keep its old value */
    instruction.behaviour->compute(inputs, destination, outputs.flags);
  } else {
    instruction.behaviour->compute(inputs, outputs.values.data(), outputs.flags);
    write_values(destination, RESULT, outputs, wave.exec());
  }
  if (WRITES_FLAGS) write_flags(wave, instruction, outputs, wave.exec());
}

struct LaneReader {
  const LaneInputs &inputs;
  u32 lane;

  template <typename T> [[gnu::always_inline]] T read(u32 index) const {
    if constexpr (std::is_same_v<T, LaneNumber>) return {lane};
    else if constexpr (std::is_same_v<T, bool>) return inputs.sources[index][0][lane] != 0;
    else if constexpr (std::is_same_v<T, Halves>) return {inputs.sources[index][0][lane], inputs.sources[index][1][lane]};
    else if constexpr (sizeof(T) == 8) return from_raw<T>(join(inputs.sources[index][1][lane], inputs.sources[index][0][lane]));
    else return from_raw<T>(inputs.sources[index][0][lane]);
  }
};

struct LaneWriter {
  Lanes *values;
  Lanes &flags;
  u32 lane;
  bool clamps;

  void write(bool flag) const { flags[lane] = flag ? ~0U : 0; }

  template <typename T> void write(T value) const {
    values[0][lane] = u32(raw(value));
    if constexpr (sizeof(T) == 8) values[1][lane] = raw(value) >> 32;
  }

  void write(Halves value) const {
    values[0][lane] = value.low;
    values[1][lane] = value.high;
  }

  template <typename T> void write(WithCarry<T> result) const {
    write(result.value);
    write(result.carry);
  }

  template <typename T> void write(Exact<T> result) const { write(clamps ? saturate<T>(result.value) : T(result.value)); }
};

template <typename Lambda> [[gnu::flatten]] void compute_lanes(const LaneInputs &inputs, Lanes *values, Lanes &flags) {
  const auto loop = [&](bool clamps) {
    /* The values may be a source too, but no lane reads another's. */
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (u32 lane = 0; lane < LANES; lane++)
      LaneWriter{values, flags, lane, clamps}.write(Signature<Lambda>::call(LaneReader{inputs, lane}));
  };
  /* Two loops, so that the usual one does no more than it must. */
  if (Signature<Lambda>::behaviour(nullptr).traits & CAN_SATURATE && inputs.clamps) loop(true);
  else loop(false);
}

/* A bool parameter is the lane's bit of VCC or of the third source, and a bool result is its bit of the mask. */
template <typename Lambda> constexpr Behaviour lanes(Lambda /*operation*/) {
  constexpr Behaviour types = Signature<Lambda>::behaviour(nullptr);
  constexpr bool writes_flags = types.result == Type::FLAG || types.traits & WRITES_CARRY;
  return {execute_vector<types.result, writes_flags, types.sources>, types.result, types.sources, types.traits,
          compute_lanes<Lambda>};
}

template <typename Lambda> constexpr Behaviour packed(Lambda operation) {
  Behaviour behaviour = lanes(operation);
  behaviour.execute = execute_packed;
  return behaviour;
}
