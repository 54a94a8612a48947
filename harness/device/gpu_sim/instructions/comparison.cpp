/* Vector comparisons. Their opcodes are regular, so the rows are made in a loop. */
#include <deque>
#include <vector>

#include "../stop.h"
#include "vector.h"

namespace {
/* A condition's number has a bit for each outcome in which it holds: less, equal, greater and unordered. */
constexpr const char *FLOAT_CONDITIONS[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                            "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};
constexpr const char *INTEGER_CONDITIONS[] = {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};

template <typename T> constexpr Behaviour compare() {
  return lanes([](T a, T b, Condition condition) {
    const u32 outcome = a < b ? 1 : a == b ? 2 : a > b ? 4 : 8;
    return (condition.value & outcome) != 0;
  });
}

/* The classes are the two NaNs, and then infinite, normal, denormal and zero from negative to positive. */
template <typename T> u32 class_number(T x) {
  if (is_nan(x)) return is_signalling(x) ? 0 : 1;
  const u32 size = is_infinite(x) ? 3 : biased_exponent(x) ? 2 : magnitude(x) ? 1 : 0;
  return is_negative(x) ? 5 - size : 6 + size;
}

template <typename T> constexpr Behaviour test_class() {
  return lanes([](T a, u32 classes) { return (classes >> class_number(a) & 1) != 0; }) | SEES_DENORMALS;
}

class Comparisons {
public:
  Comparisons() {
    add(16, 17, "class_f32", test_class<f32>());
    add(18, 19, "class_f64", test_class<f64>());
    add(20, 21, "class_f16", test_class<f16>());
    add_each(32, FLOAT_CONDITIONS, "f16", compare<f16>());
    add_each(64, FLOAT_CONDITIONS, "f32", compare<f32>());
    add_each(96, FLOAT_CONDITIONS, "f64", compare<f64>());
    add_each(160, INTEGER_CONDITIONS, "i16", compare<i16>());
    add_each(168, INTEGER_CONDITIONS, "u16", compare<u16>());
    add_each(192, INTEGER_CONDITIONS, "i32", compare<i32>());
    add_each(200, INTEGER_CONDITIONS, "u32", compare<u32>());
    add_each(224, INTEGER_CONDITIONS, "i64", compare<i64>());
    add_each(232, INTEGER_CONDITIONS, "u64", compare<u64>());
  }

  std::span<const Opcode> rows() const { return opcodes; }

private:
  void add(u32 number, u32 number_with_exec, const std::string &suffix, const Behaviour &behaviour) {
    opcodes.push_back({VALU, number, names.emplace_back("v_cmp_" + suffix).c_str(), behaviour});
    opcodes.push_back({VALU, number_with_exec, names.emplace_back("v_cmpx_" + suffix).c_str(), behaviour | WRITES_EXEC});
  }

  void add_each(u32 first, std::span<const char *const> conditions, const char *type, const Behaviour &behaviour) {
    for (u32 index = 0; index < conditions.size(); index++)
      add(first + index, first + index + 16, text("%s_%s", conditions[index], type), behaviour);
  }

  std::deque<std::string> names;
  std::vector<Opcode> opcodes;
};
}

std::span<const Opcode> comparison_opcodes() {
  static const auto *const comparisons = new Comparisons;
  return comparisons->rows();
}
