// Follows the values on which two correct simulators may differ. It does what ../../masks.py does, which says why.
#pragma once

#include <map>

#include "log.h"

// Why a value is masked. They are in the order of ORIGINS in masks.py, and the highest of several counts.
enum Origin : char { not_masked, first_step, unwritten, counter, stale, token, number_of_origins };

using Origins = std::string;  // an Origin for each lane. Unlike a vector, a short string allocates nothing

inline bool is_any_masked(const Origins& origins) { return origins.find_first_not_of(not_masked) != nowhere; }

// The origins of an instruction's values.
struct Masked {
  std::vector<Origins> sources;
  Origins result;
};

class Masks {
 public:
  Masks(bool keeps_registers, bool has_tokens) : keeps_registers_(keeps_registers), has_tokens_(has_tokens) {}

  // Notes what the instruction writes, and fills in `masked`. Returns false if there is any doubt.
  bool apply(const Instruction& instruction, Masked& masked);

 private:
  using Registers = std::unordered_map<std::string, Origins>;  // by name

  bool has_all_lanes(const Instruction& instruction);
  void begin_launch(int64_t launch);
  Origins origins_of(const Registers& registers, const std::string& name) const;
  bool find_result(const Instruction& instruction, Masked& masked);
  bool access_memory(const Instruction& instruction, Origins& result);

  bool keeps_registers_;  // from launch to launch, as 3.0 does
  bool has_tokens_;       // as 2.2 has
  size_t width_ = 0;      // of every instruction
  int64_t launch_ = 0;
  std::map<std::pair<int64_t, int64_t>, Registers> registers_;  // by core and warp
  std::unordered_map<int64_t, char> bytes_;                     // the origin of each masked byte, by address
};
