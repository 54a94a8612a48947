#include "tables.h"

#include <map>

#include "../runtime_library.h"

namespace {
using OpcodeIndex = std::map<std::pair<Encoding, u32>, const Opcode *>;

const OpcodeIndex &all_opcodes() {
  static const OpcodeIndex *const all = [] {
    auto *const index = new OpcodeIndex;
    for (const auto table : {scalar_opcodes(), control_opcodes(), integer_opcodes(), float_opcodes(), division_opcodes(),
                             conversion_opcodes(), comparison_opcodes(), packed_opcodes(), cross_lane_opcodes(),
                             global_opcodes(), lds_opcodes()})
      for (const Opcode &opcode : table) (*index)[{opcode.encoding, opcode.number}] = &opcode;
    return index;
  }();
  return *all;
}
}

const Opcode *find_opcode(Encoding encoding, u32 number) {
  const auto found = all_opcodes().find({encoding, number});
  return found == all_opcodes().end() ? nullptr : found->second;
}

/* Lets the tests check that each row has a test. Null after the last row. */
EXPORTED const char *gpu_sim_opcode_name(size_t row) {
  return row < all_opcodes().size() ? std::next(all_opcodes().begin(), long(row))->second->name : nullptr;
}
