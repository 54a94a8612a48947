/* Each family of instructions has one table, with a row for each opcode. */
#pragma once
#include "../instruction.h"

using enum Encoding;

std::span<const Opcode> scalar_opcodes();
std::span<const Opcode> control_opcodes();
std::span<const Opcode> integer_opcodes();
std::span<const Opcode> float_opcodes();
std::span<const Opcode> division_opcodes();
std::span<const Opcode> conversion_opcodes();
std::span<const Opcode> comparison_opcodes();
std::span<const Opcode> packed_opcodes();
std::span<const Opcode> cross_lane_opcodes();
std::span<const Opcode> global_opcodes();
std::span<const Opcode> lds_opcodes();

/* A result that also sets SCC, or the lane's carry bit. */
template <typename T> struct WithCarry { T value; bool carry; };
/* A result that the clamp modifier saturates. Without it, the result wraps around. */
template <typename T> struct Exact { i64 value; };
/* A 64-bit value, for arithmetic that is faster on the two registers as they are. */
struct Halves { u32 low, high; };
struct LaneNumber { u32 value; };
struct Condition { u32 value; };

template <typename T> constexpr Type TYPE_OF = sizeof(T) == 2 ? Type::B16 : sizeof(T) == 4 ? Type::B32 : Type::B64;
template <> inline constexpr Type TYPE_OF<i64> = Type::I64;
template <> inline constexpr Type TYPE_OF<f16> = Type::F16;
template <> inline constexpr Type TYPE_OF<f32> = Type::F32;
template <> inline constexpr Type TYPE_OF<f64> = Type::F64;
template <> inline constexpr Type TYPE_OF<bool> = Type::FLAG;
template <> inline constexpr Type TYPE_OF<LaneNumber> = Type::LANE_NUMBER;
template <> inline constexpr Type TYPE_OF<Condition> = Type::CONDITION;
template <typename T> constexpr Type TYPE_OF<WithCarry<T>> = TYPE_OF<T>;
template <typename T> constexpr Type TYPE_OF<Exact<T>> = TYPE_OF<T>;

template <typename T> constexpr u32 TRAITS_OF = 0;
template <typename T> constexpr u32 TRAITS_OF<WithCarry<T>> = WRITES_CARRY;
template <typename T> constexpr u32 TRAITS_OF<Exact<T>> = CAN_SATURATE;

/* Takes a lambda's signature apart. */
template <typename Lambda, typename Call = decltype(&Lambda::operator())> struct Signature;
template <typename Lambda, typename Result, typename... Sources> struct Signature<Lambda, Result (Lambda::*)(Sources...) const> {
  static constexpr Behaviour behaviour(Execute *execute) {
    return {execute, TYPE_OF<Result>, {TYPE_OF<Sources>...}, TRAITS_OF<Result>};
  }

  /* Calls the lambda with `reader.read<T>(index)` for each parameter. */
  template <typename Reader> [[gnu::always_inline]] static Result call(const Reader &reader) {
    return call(reader, std::index_sequence_for<Sources...>());
  }
  template <typename Reader, size_t... INDEX>
  [[gnu::always_inline]] static Result call(const Reader &reader, std::index_sequence<INDEX...> /*indexes*/) {
    return Lambda()(reader.template read<Sources>(INDEX)...);
  }
};

constexpr WithCarry<u32> add_with_carry(u32 a, u32 b, bool carry) {
  const u32 sum = a + b + carry;
  return {sum, bool((sum < a) | ((sum == a) & carry))};
}

constexpr WithCarry<u32> subtract_with_borrow(u32 a, u32 b, bool borrow) {
  return {a - b - borrow, bool((a < b) | ((a == b) & borrow))};
}

/* For an instruction that matters only to hardware that the simulator does without. */
inline void do_nothing(Wave & /*wave*/, const Instruction & /*instruction*/) {}
