/* A row of the instruction tables, and an instruction once it is decoded. */
#pragma once
#include <array>
#include <span>
#include <string>
#include <unordered_map>

#include "floats.h"

struct Wave;
struct Instruction;
struct LaneInputs;
struct Lanes;

/* Opcodes are numbered within these. VALU covers all vector arithmetic, numbered as in VOP3.
 * VMEM covers the flat, global, scratch and buffer forms, which share their numbers. */
enum class Encoding : u8 { SOP2, SOPK, SOP1, SOPC, SOPP, SMEM, VALU, DS, VMEM };

/* How an operand or a result is read and written. */
enum class Type : u8 {
  NONE,
  B16,
  F16,
  B32,
  F32,
  B64,
  I64,
  F64,
  FLAG,        /* SCC for a scalar instruction, and a bit for each lane for a vector one */
  LANE_NUMBER, /* not encoded */
  CONDITION,   /* of a comparison: the low bits of the opcode */
};

constexpr bool is_16_bit(Type type) { return type == Type::B16 || type == Type::F16; }
constexpr bool is_64_bit(Type type) { return type == Type::B64 || type == Type::I64 || type == Type::F64; }
constexpr bool is_float(Type type) { return type == Type::F16 || type == Type::F32 || type == Type::F64; }

enum Trait : u32 {
  WRITES_CARRY = 1 << 0,
  WRITES_EXEC = 1 << 1,
  CAN_SATURATE = 1 << 2,
  ACCUMULATES = 1 << 3,    /* the destination is also the third source */
  LITERAL_FACTOR = 1 << 4, /* a literal is the second source */
  LITERAL_TERM = 1 << 5,   /* a literal is the third source */
  KEEPS_OTHER_HALF = 1 << 6,
  WRITES_HIGH_HALF = 1 << 7,
  MIXES_PRECISIONS = 1 << 8,
  SEES_DENORMALS = 1 << 9, /* whatever the mode */
  BRANCHES = 1 << 10,      /* by its immediate */
};

using Execute = void(Wave &, const Instruction &);

/* What an opcode does. The functions that build one deduce the types from a lambda's signature. */
struct Behaviour {
  Execute *execute = nullptr;
  Type result = Type::NONE;
  std::array<Type, 4> sources = {};
  u32 traits = 0;
  void (*compute)(const LaneInputs &, Lanes *values, Lanes &flags) = nullptr; /* for vector arithmetic */

  constexpr Behaviour operator|(u32 more_traits) const {
    return {execute, result, sources, traits | more_traits, compute};
  }
};

struct Opcode {
  Encoding encoding;
  u32 number;
  const char *name;
  Behaviour behaviour;
};

/* Null if the simulator does not have it. */
const Opcode *find_opcode(Encoding encoding, u32 number);

/* Which bits of a register an operand takes, or a result fills. */
struct Part {
  u8 low = 0, count = 32;
  bool extends_sign = false;
};

struct Source {
  enum Kind : u8 { CONSTANT, SGPR, VGPR } kind = CONSTANT;
  Type type = Type::NONE;
  u16 index = 0;
  Part part;
  bool abs = false, neg = false;
  bool widens_half = false;
  bool is_modified = false; /* by any of the four above */
  u64 constant = 0;
};

/* Data-parallel primitives: the first source comes from another lane. */
struct Dpp {
  bool is_used = false, fills_with_zero = false;
  u16 control = 0;
  u64 written_lanes = 0;
};

enum class Segment : u8 { FLAT, SCRATCH, GLOBAL, BUFFER, LDS };

/* The fields of a memory instruction. Its data registers are the first two sources. */
struct Addressing {
  Segment segment = Segment::FLAT;
  bool is_coherent = false;  /* GLC: the kernel expects that others write here */
  bool returns_old = false;  /* for an atomic */
  bool has_vector = false, has_scalar = false;
  u16 vector = 0, scalar = 0; /* the registers that hold the address, or a buffer's description */
  i32 offset = 0;
  Source scalar_offset;
};

struct Instruction {
  Execute *execute = nullptr;
  Instruction *next = nullptr, *target = nullptr;
  const Behaviour *behaviour = nullptr;
  u64 address = 0;
  u32 size = 4;
  i32 immediate = 0;

  std::array<Source, 4> sources;
  std::array<Source, 4> high_sources; /* for the high half of a packed instruction */
  u16 destination = 0, flag_destination = 0;
  Part written_part;
  bool keeps_other_bits = false, clamps = false, uses_floats = false;
  Dpp dpp;
  bool is_modified = false; /* any source or the result is */
  Addressing addressing;
};

/* The instructions that one thread has met. Each is decoded when it first runs. */
class Program {
public:
  Instruction *at(u64 address);
  void clear() { instructions.clear(); }

private:
  std::unordered_map<u64, Instruction> instructions;
};
