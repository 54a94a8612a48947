/* Decodes scalar and memory instructions, and hands vector ones on. The fields are those of the Vega ISA manual. */
#include "decode.h"

#include "stop.h"
#include "wave.h"

namespace {
constexpr u32 NO_SCALAR_ADDRESS = 127;

u64 float_constant(f64 value, Type type) {
  if (is_64_bit(type)) return raw(value);
  return type == Type::F16 ? raw(f16(value)) : raw(f32(value));
}

u64 literal(u32 value, Type type) {
  if (type == Type::F64) return join(value, 0);
  return type == Type::I64 ? u64(i64(i32(value))) : value;
}

u64 constant(u32 code, Type type) {
  constexpr f64 floats[] = {0.5, -0.5, 1, -1, 2, -2, 4, -4, from_raw<f64>(0x3fc45f306dc9c882) /* 1 / 2 pi */};
  if (code <= 192) return code - 128;
  if (code <= 208) return 192 - i64(code);
  if (code >= 240 && code <= 248) return float_constant(floats[code - 240], type);
  if (code == 235 && is_64_bit(type)) return LDS_APERTURE;
  if (code == 237 && is_64_bit(type)) return PRIVATE_APERTURE;
  throw Unsupported{"a special operand of"};
}

Source vgpr(u32 index) {
  Source source;
  source.kind = Source::VGPR;
  source.index = index;
  return source;
}

void decode_scalar(Instruction &instruction, u64 words, Encoding encoding, u32 number, std::array<u32, 2> codes) {
  const Behaviour &behaviour = set_opcode(instruction, encoding, number);
  instruction.destination = bits(words, 16, 7);
  for (u32 index = 0; index < 2; index++)
    if (const Type type = behaviour.sources[index]; type != Type::NONE)
      instruction.sources[index] = decode_source(instruction, words, codes[index], type);
}

/* The first source is the immediate, and the second the register. */
void decode_sopk(Instruction &instruction, u64 words) {
  constexpr u32 zero_code = 128, setreg_imm32 = 20;
  const u32 number = bits(words, 23, 5), second = number == setreg_imm32 ? LITERAL_CODE : bits(words, 16, 7);
  decode_scalar(instruction, words, Encoding::SOPK, number, {zero_code, second});
  instruction.sources[0].constant = instruction.immediate = signed_bits(words, 0, 16);
}

void decode_smem(Instruction &instruction, u64 words) {
  set_opcode(instruction, Encoding::SMEM, bits(words, 18, 8));
  instruction.destination = bits(words, 6, 7);
  Addressing &addressing = instruction.addressing;
  addressing.scalar = bits(words, 0, 6) * 2;
  addressing.is_coherent = bit(words, 16);
  const bool has_immediate = bit(words, 17), has_register = bit(words, 14);
  if (has_immediate) addressing.offset = signed_bits(words, 32, 21);
  if (has_register || !has_immediate)
    addressing.scalar_offset = decode_source(instruction, words, bits(words, has_register ? 57 : 32, 7), Type::B32);
}

void decode_ds(Instruction &instruction, u64 words) {
  const u32 number = bits(words, 17, 8);
  set_opcode(instruction, Encoding::DS, number);
  if (bit(words, 16)) throw Unsupported{"the global data share of"};
  instruction.immediate = i32(bits(words, 0, 16));
  instruction.destination = bits(words, 56, 8);
  instruction.sources = {vgpr(bits(words, 40, 8)), vgpr(bits(words, 48, 8))};
  Addressing &addressing = instruction.addressing;
  addressing.segment = Segment::LDS;
  addressing.returns_old = bit(number, 5);
  addressing.vector = bits(words, 32, 8);
  addressing.offset = instruction.immediate;
}

void decode_vmem(Instruction &instruction, u64 words, bool is_coherent) {
  constexpr u32 first_wide_atomic = 96;
  const u32 number = bits(words, 18, 7), data = bits(words, 40, 8);
  set_opcode(instruction, Encoding::VMEM, number);
  instruction.sources = {vgpr(data), vgpr(data + (number < first_wide_atomic ? 1 : 2))};
  instruction.addressing.vector = bits(words, 32, 8);
  instruction.addressing.is_coherent = instruction.addressing.returns_old = is_coherent;
}

void decode_flat(Instruction &instruction, u64 words) {
  decode_vmem(instruction, words, bit(words, 16));
  if (bit(words, 13) || bits(words, 14, 2) == 3) throw Unsupported{"the addressing of"};
  instruction.destination = bits(words, 56, 8);
  Addressing &addressing = instruction.addressing;
  addressing.segment = Segment(bits(words, 14, 2));
  addressing.scalar = bits(words, 48, 7);
  const bool is_flat = addressing.segment == Segment::FLAT;
  addressing.has_scalar = !is_flat && addressing.scalar != NO_SCALAR_ADDRESS;
  addressing.offset = is_flat ? i32(bits(words, 0, 12)) : signed_bits(words, 0, 13);
}

void decode_buffer(Instruction &instruction, u64 words) {
  decode_vmem(instruction, words, bit(words, 14));
  const bool is_indexed = bit(words, 13), loads_to_lds = bit(words, 16), reports_failure = bit(words, 55);
  if (is_indexed || loads_to_lds || reports_failure) throw Unsupported{"the addressing of"};
  instruction.destination = bits(words, 40, 8);
  Addressing &addressing = instruction.addressing;
  addressing.segment = Segment::BUFFER;
  addressing.has_vector = bit(words, 12);
  addressing.scalar = bits(words, 48, 5) * 4;
  addressing.offset = i32(bits(words, 0, 12));
  addressing.scalar_offset = decode_source(instruction, words, bits(words, 56, 8), Type::B32);
}

void decode_long(Instruction &instruction, u64 words) {
  instruction.size = 8;
  switch (bits(words, 26, 6)) {
  case 0b110000: return decode_smem(instruction, words);
  case 0b110100: return decode_long_vector(instruction, words);
  case 0b110110: return decode_ds(instruction, words);
  case 0b110111: return decode_flat(instruction, words);
  case 0b111000: return decode_buffer(instruction, words);
  default: throw Unsupported{"the instruction"};
  }
}

void decode(Instruction &instruction, u64 words) {
  const u32 prefix = bits(words, 23, 9), first = bits(words, 0, 8), second = bits(words, 8, 8);
  if (prefix < 0x100) {
    decode_short_vector(instruction, words);
  } else if (prefix < 0x160) {
    decode_scalar(instruction, words, Encoding::SOP2, bits(words, 23, 7), {first, second});
  } else if (prefix < 0x17d) {
    decode_sopk(instruction, words);
  } else if (prefix == 0x17d) { /* the second source is the destination's old value */
    decode_scalar(instruction, words, Encoding::SOP1, second, {first, bits(words, 16, 7)});
  } else if (prefix == 0x17e) {
    decode_scalar(instruction, words, Encoding::SOPC, bits(words, 16, 7), {first, second});
    instruction.immediate = i32(second);
  } else if (prefix == 0x17f) {
    set_opcode(instruction, Encoding::SOPP, bits(words, 16, 7));
    instruction.immediate = signed_bits(words, 0, 16);
  } else {
    decode_long(instruction, words);
  }
}

u64 fetch(u64 address) {
  const Region code = mapped_region(address);
  if (!code.holds(address, 4)) {
    if (memory_check_is_on()) throw BadAccess{0, text("jump to %#lx, where there is no code", address)};
    throw PageFault{address, false};
  }
  const auto *const words = reinterpret_cast<const u32 *>(code.at(address));
  return join(code.holds(address, 8) ? words[1] : 0, words[0]);
}

/* What an instruction does until it is decoded. */
void decode_and_repeat(Wave &wave, const Instruction &undecoded) {
  Program &program = wave.caches->program;
  Instruction decoded;
  decoded.address = undecoded.address;
  const u64 words = fetch(decoded.address), after = decoded.address + 4;
  decode(decoded, words);
  decoded.next = program.at(decoded.address + decoded.size);
  if (decoded.behaviour->traits & BRANCHES) decoded.target = program.at(after + i64(decoded.immediate) * 4);
  wave.next = &(*program.at(decoded.address) = decoded);
}
}

const Behaviour &set_opcode(Instruction &instruction, Encoding encoding, u32 number) {
  const Opcode *const opcode = find_opcode(encoding, number);
  if (!opcode) throw Unsupported{"the instruction"};
  instruction.behaviour = &opcode->behaviour;
  instruction.execute = opcode->behaviour.execute;
  return opcode->behaviour;
}

Source decode_source(Instruction &instruction, u64 words, u32 code, Type type) {
  Source source;
  if (code >= FIRST_VGPR_CODE) {
    source = vgpr(code - FIRST_VGPR_CODE);
  } else if (code < SGPR_COUNT) {
    source.kind = Source::SGPR;
    source.index = code;
  } else if (code == LITERAL_CODE) {
    source.constant = literal(words >> 32, type);
    instruction.size = 8;
  } else {
    source.constant = constant(code, type);
  }
  source.type = type;
  return source;
}

Instruction *Program::at(u64 address) {
  const auto [place, is_new] = instructions.try_emplace(address);
  if (is_new) {
    place->second.address = address;
    place->second.execute = decode_and_repeat;
  }
  return &place->second;
}
