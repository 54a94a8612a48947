// Pairs the instructions of two logs as ../../lockstep.py does, while they plainly agree. It reports no difference.
#pragma once

#include <tuple>

#include "masks.h"

// What a comparison needs next. ../../scanned_lockstep.py has the same numbers.
enum Need : int64_t { more_of_first = 0, more_of_second = 1, python = 2 };

class Lockstep {
 public:
  Lockstep(bool keeps_registers, bool has_tokens) : masks_(keeps_registers, has_tokens) {}

  // Takes the instructions that the two outputs have kept, and compares as many as it can.
  Need advance(Output& first, Output& second);

  int64_t agreed = 0;
  int64_t unpaired = 0;                                // of both logs, among those that it has taken
  std::array<int64_t, number_of_origins> masked = {};  // how many values, by origin

 private:
  bool agree(const Instruction& ours, const Instruction& theirs);
  bool agree(std::string_view ours, std::string_view theirs, const Origins& origins);

  Masks masks_;
  Masked origins_;  // kept from pair to pair, to save allocating it
  std::deque<Instruction> ours_;
  std::map<std::tuple<int64_t, int64_t, int64_t>, std::deque<Instruction>> theirs_;  // by launch, core and warp
  int64_t their_latest_launch_ = 0;
};
