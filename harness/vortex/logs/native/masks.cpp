#include "masks.h"

#include <algorithm>
#include <charconv>

namespace {

bool is_counter_csr(std::string_view number) {
  Text text(number);
  bool has_prefix = text.skip("0xb0") || text.skip("0xb1") || text.skip("0xb8") || text.skip("0xb9");
  return has_prefix && text.rest().size() == 1 && is_hex_digit(text.rest()[0]);
}

struct Access {
  bool is_load = false;
  int64_t size = 0;  // in bytes, or 0 if it is no load or store
};

Access access_of(std::string_view opcode) {
  Text text(opcode);
  text.skip("F");
  text.skip_last("U");
  bool is_load = text.skip("L");
  if (!(is_load || text.skip("S")) || text.rest().size() != 1) return {};
  size_t power = std::string_view("BHWD").find(text.rest());
  return {is_load, power == nowhere ? 0 : int64_t{1} << power};
}

// Reads all of a text such as `0x80`, unless it has over 15 digits.
bool read_whole_hex(Text text, int64_t& number) {
  if (!text.skip("0x")) return false;
  std::string_view digits = text.rest();
  if (digits.empty() || digits.size() > 15 || !has_only<is_hex_digit>(digits)) return false;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return true;
}

// The offset of an address, which is twelve signed bits.
int64_t offset_of(std::string_view immediate) {
  Text text(immediate);
  bool is_negative = text.skip("-");
  std::string_view number;
  if (!read_hex(text, number) || !text.is_at_end()) return 0;
  std::string_view digits = number.substr(number.size() > 5 ? number.size() - 3 : 2);
  int64_t offset = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), offset, 16);
  return (((is_negative ? -offset : offset) + 0x800) & 0xFFF) - 0x800;
}

}  // namespace

bool Masks::apply(const Instruction& instruction, Masked& masked) {
  if (!has_all_lanes(instruction)) return false;
  if (instruction.launch != launch_) begin_launch(instruction.launch);
  Registers& registers = registers_[{instruction.core, instruction.warp}];
  masked.sources.clear();
  for (const std::string& source : instruction.sources) {
    masked.sources.push_back(origins_of(registers, std::string(register_of(source))));
  }
  if (!find_result(instruction, masked)) return false;

  if (std::string name(register_of(instruction.destination)); !name.empty() && name != "x0") {
    Origins origins = origins_of(registers, name);
    for (size_t lane = 0; lane < width_; ++lane) {
      if (instruction.mask[lane] == '1') origins[lane] = masked.result[lane];
    }
    registers[name] = std::move(origins);
  }
  if (starts_with(instruction.opcode, "PACKL")) masked.result.assign(width_, first_step);
  return true;
}

// Whether its mask and each of its values are as wide as the log's first mask.
bool Masks::has_all_lanes(const Instruction& instruction) {
  if (width_ == 0) width_ = instruction.mask.size();
  auto is_whole = [this](const std::string& value) {
    return static_cast<size_t>(std::count(value.begin(), value.end(), ',')) + 1 == width_;
  };
  return instruction.mask.size() == width_ && (instruction.destination.empty() || is_whole(instruction.destination)) &&
         std::all_of(instruction.sources.begin(), instruction.sources.end(), is_whole);
}

void Masks::begin_launch(int64_t launch) {
  launch_ = launch;
  bytes_.clear();
  if (!keeps_registers_) registers_.clear();
  for (auto& [warp, registers] : registers_) {
    for (auto& [name, origins] : registers) origins.assign(width_, stale);
  }
}

Origins Masks::origins_of(const Registers& registers, const std::string& name) const {
  auto written = registers.find(name);
  if (written != registers.end()) return written->second;
  return Origins(width_, name[0] == 'f' ? unwritten : not_masked);
}

// Finds the origins of the result from those of the sources. Returns false if there is any doubt.
bool Masks::find_result(const Instruction& instruction, Masked& masked) {
  std::string_view opcode = instruction.opcode;
  Origins& result = masked.result;
  if (starts_with(opcode, "CSRR") && is_counter_csr(instruction.immediate)) {
    result.assign(width_, counter);
    return true;
  }
  if (starts_with(opcode, "SPLIT") && has_tokens_) {
    result.assign(width_, token);
    return true;
  }
  result.assign(width_, not_masked);
  for (const Origins& source : masked.sources) {
    for (size_t lane = 0; lane < width_; ++lane) result[lane] = std::max(result[lane], source[lane]);
  }
  if (starts_with(opcode, "VOTE") || starts_with(opcode, "SHFL")) {
    result.assign(width_, *std::max_element(result.begin(), result.end()));
    return true;
  }
  if (masked.sources.empty() || (bytes_.empty() && !is_any_masked(result))) return true;
  return access_memory(instruction, result);
}

// A load adds the origins of its bytes to the result, and a store gives them those of the result.
bool Masks::access_memory(const Instruction& instruction, Origins& result) {
  Access access = access_of(instruction.opcode);
  if (access.size == 0) return true;
  int64_t offset = offset_of(instruction.immediate);
  Lanes bases = lanes_of(instruction.sources[0]);
  for (size_t lane = 0; lane < width_; ++lane) {
    if (bases[lane] == idle) continue;
    int64_t base = 0;
    if (!read_whole_hex(Text(bases[lane]), base)) return false;
    for (int64_t address = base + offset; address < base + offset + access.size; ++address) {
      if (access.is_load) {
        if (auto byte = bytes_.find(address); byte != bytes_.end()) result[lane] = std::max(result[lane], byte->second);
      } else if (result[lane] == not_masked) {
        bytes_.erase(address);
      } else {
        bytes_[address] = result[lane];
      }
    }
  }
  return true;
}
