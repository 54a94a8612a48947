/* Vector arithmetic with modifiers on its operands or its result. */
#include "vector.h"

#include "../stop.h"

namespace {
template <typename T, typename Change> void change_each(LanePair &values, Change change) {
  auto &[low, high] = values;
  for (u32 lane = 0; lane < LANES; lane++) {
    const u64 changed = raw(change(from_raw<T>(sizeof(T) == 8 ? join(high[lane], low[lane]) : low[lane])));
    low[lane] = u32(changed);
    if (sizeof(T) == 8) high[lane] = changed >> 32;
  }
}

template <typename Change> void change_floats(Type type, LanePair &values, Change change) {
  if (type == Type::F16) change_each<f16>(values, change);
  if (type == Type::F32) change_each<f32>(values, change);
  if (type == Type::F64) change_each<f64>(values, change);
}

void flush_denormals(Type type, LanePair &values) {
  change_floats(type, values, [](auto value) { return flushed(value); });
}

void clamp_to_unit(Type type, LanePair &values) {
  change_floats(type, values, []<typename T>(T value) { return value > 0 ? std::min(value, T(1)) : T(0); });
}

bool flushes_input(u32 mode, Type type) { return is_float(type) && !bit(mode, type == Type::F32 ? 4 : 6); }
bool flushes_output(u32 mode, Type type) { return !bit(mode, type == Type::F32 ? 5 : 7); }
bool rounds_to_nearest(u32 mode, Type type) { return bits(mode, type == Type::F32 ? 0 : 2, 2) == 0; }

void apply_modifiers(const Source &source, Lanes &low, Lanes &high) {
  const Part part = source.part;
  if (part.extends_sign)
    for (u32 &lane : low) lane = signed_bits(lane, part.low, part.count);
  else if (part.count != 32)
    for (u32 &lane : low) lane = bits(lane, part.low, part.count);
  if (source.widens_half)
    for (u32 &lane : low) lane = raw(f32(from_raw<f16>(lane)));
  const u32 sign = is_16_bit(source.type) ? SIGN<f16> : SIGN<f32>;
  const u32 kept = source.abs ? ~sign : ~0U, flipped = source.neg ? sign : 0;
  for (u32 &lane : is_64_bit(source.type) ? high : low) lane = (lane & kept) ^ flipped;
}

/* The lane that `lane` reads from, or -1. */
i32 dpp_source(u32 control, i32 lane) {
  const i32 distance = i32(control % 16), row = lane / 16 * 16, column = lane % 16;
  if (control < 0x100) return lane / 4 * 4 + i32(bits(control, lane % 4 * 2, 2));
  if (control / 16 == 0x10 && distance) return column + distance < 16 ? lane + distance : -1;
  if (control / 16 == 0x11 && distance) return column >= distance ? lane - distance : -1;
  if (control / 16 == 0x12 && distance) return row + (column + 16 - distance) % 16;
  switch (control) {
  case 0x130: return lane < 63 ? lane + 1 : -1; /* wave_shl */
  case 0x134: return (lane + 1) % 64;           /* wave_rol */
  case 0x138: return lane - 1;                  /* wave_shr */
  case 0x13c: return (lane + 63) % 64;          /* wave_ror */
  case 0x140: return row + 15 - column;         /* row_mirror */
  case 0x141: return lane ^ 7;                  /* row_half_mirror */
  case 0x142: return row - 1;                   /* row_bcast:15 */
  case 0x143: return lane < 32 ? -1 : 31;       /* row_bcast:31 */
  default: throw Unsupported{"the DPP control of"};
  }
}

/* One run of an instruction. */
class VectorStep {
public:
  VectorStep(Wave &wave, const Instruction &instruction)
      : wave(wave), instruction(instruction), behaviour(*instruction.behaviour), enabled(wave.exec()),
        has_unusual_mode(wave.mode != USUAL_MODE && instruction.uses_floats) {}

  void compute(const std::array<Source, 4> &sources, LaneOutputs &outputs) {
    for (u32 index = 0; index < 4; index++) {
      if (sources[index].type == Type::NONE) break;
      read(sources[index], index);
      if (sources[index].is_modified || has_unusual_mode) modify(sources[index], index);
    }
    if (instruction.dpp.is_used) move_between_lanes();
    inputs.clamps = instruction.clamps;
    behaviour.compute(inputs, outputs.values.data(), outputs.flags);
    if (has_unusual_mode || instruction.clamps) modify_result(outputs.values);
  }

  void write(LaneOutputs &outputs) const {
    if (behaviour.result != Type::FLAG) {
      Lanes *const destination = &wave.v[vgpr_index(instruction.destination, 3)];
      if (instruction.written_part.count != 32) place_in_part(outputs.values[0], *destination);
      write_values(destination, behaviour.result, outputs, enabled);
    }
    if (behaviour.result == Type::FLAG || behaviour.traits & WRITES_CARRY) write_flags(wave, instruction, outputs, enabled);
  }

private:
  /* Operands 0 to 2 are the sources, and 3 is the destination. */
  u32 vgpr_index(u32 index, u32 operand) const {
    if (!wave.indexes_vgprs || !bit(wave.s[M0], 12 + operand)) return index;
    const u32 indexed = index + bits(wave.s[M0], 0, 8);
    return std::min(indexed, VGPR_COUNT); /* a spare register, since compilers may index on speculation */
  }

  void read(const Source &source, u32 index) {
    if (source.kind == Source::VGPR) inputs.sources[index] = &wave.v[vgpr_index(source.index, index)];
    else inputs.sources[index] = spread_scalar(wave, source, source.type, copies[index]);
  }

  [[gnu::noinline]] void modify(const Source &source, u32 index) {
    auto &[low, high] = copies[index];
    if (source.kind == Source::VGPR) {
      low = inputs.sources[index][0];
      if (is_64_bit(source.type)) high = inputs.sources[index][1];
      inputs.sources[index] = copies[index].data();
    }
    if (source.is_modified) apply_modifiers(source, low, high);
    if (flushes_input(wave.mode, source.type) && !(behaviour.traits & SEES_DENORMALS)) flush_denormals(source.type, copies[index]);
  }

  [[gnu::noinline]] void modify_result(LanePair &values) const {
    const Type type = behaviour.result;
    if (!is_float(type)) return;
    if (!rounds_to_nearest(wave.mode, type)) throw Unsupported{"a rounding mode other than to nearest in"};
    if (flushes_output(wave.mode, type)) flush_denormals(type, values);
    if (instruction.clamps) clamp_to_unit(type, values);
  }

  [[gnu::noinline]] void move_between_lanes() {
    const Dpp &dpp = instruction.dpp;
    const Source &source = instruction.sources[0];
    const u32 zero = !source.neg ? 0 : is_16_bit(source.type) ? SIGN<f16> : SIGN<f32>;
    Lanes moved;
    for (u32 lane = 0; lane < LANES; lane++) {
      const i32 from = dpp_source(dpp.control, i32(lane));
      const bool is_valid = from >= 0 && bit(wave.exec(), from);
      moved[lane] = is_valid ? inputs.sources[0][0][from] : zero;
      if (!is_valid && !dpp.fills_with_zero) enabled &= ~(u64(1) << lane);
    }
    enabled &= dpp.written_lanes;
    copies[0][0] = moved;
    inputs.sources[0] = copies[0].data();
  }

  [[gnu::noinline]] void place_in_part(Lanes &values, const Lanes &old) const {
    const Part part = instruction.written_part;
    const u32 kept = instruction.keeps_other_bits ? ~bit_mask<u32>(part.count, part.low) : 0;
    for (u32 lane = 0; lane < LANES; lane++) {
      const u32 value = part.extends_sign ? signed_bits(values[lane], 0, part.count) : bits(values[lane], 0, part.count);
      values[lane] = value << part.low | (old[lane] & kept);
    }
  }

  std::array<LanePair, 4> copies;
  LaneInputs inputs;
  Wave &wave;
  const Instruction &instruction;
  const Behaviour &behaviour;
  u64 enabled;
  bool has_unusual_mode;
};
}

[[gnu::noinline, gnu::flatten]] void execute_modified(Wave &wave, const Instruction &instruction) {
  VectorStep step(wave, instruction);
  LaneOutputs outputs;
  step.compute(instruction.sources, outputs);
  step.write(outputs);
}

void execute_packed(Wave &wave, const Instruction &instruction) {
  VectorStep step(wave, instruction);
  LaneOutputs outputs, high_halves;
  step.compute(instruction.sources, outputs);
  step.compute(instruction.high_sources, high_halves);
  for (u32 lane = 0; lane < LANES; lane++) outputs.values[0][lane] |= high_halves.values[0][lane] << 16;
  step.write(outputs);
}
