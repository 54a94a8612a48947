// Scans a log of rtlsim. ../rtlsim.py has the shapes of the lines, and says what they mean.
#include <algorithm>

#include "log.h"

namespace rtlsim {

enum class Stage { none, decode, operands, commit };

// What all three kinds of line have.
struct Common {
  int64_t cluster = 0, socket = 0, core = 0, warp = 0, slice = 0, uuid = 0;
  std::string_view pc, mask;
};

bool is_in_a_word(char c) { return c > ' '; }
bool is_in_an_opcode(char c) { return is_plain(c) && c != ' ' && c != ','; }

bool is_all_ascii(std::string_view line) {
  unsigned char bits = 0;
  for (char c : line) bits |= c;
  return bits < 0x80;
}

// Reads `decode: wid=` and the like, after the core's number.
Stage read_stage(Text& text) {
  if (text.skip("-decode: wid=") || text.skip("-decode decode: wid=")) return Stage::decode;
  if (text.skip("-commit: wid=") || text.skip("-commit commit: wid=")) return Stage::commit;
  if (!text.skip("-issue") || !text.skip_digits()) return Stage::none;
  if (text.skip("-ibuffer: wid=")) return Stage::decode;
  bool has_operands = text.skip(" wid=") || text.skip("-dispatch: wid=") || text.skip("-dispatcher dispatch: wid=");
  return has_operands ? Stage::operands : Stage::none;
}

// Finds the first stage in the line, and leaves the text after its `wid=`.
Stage find_stage(Text& text, Common& common) {
  constexpr std::string_view cluster = " cluster";
  for (size_t at = 0; (at = find_part(text.rest(), cluster, 3)) != nowhere;) {
    text.take(at + cluster.size());
    if (text.read(common.cluster, 9) && text.skip("-socket") && text.read(common.socket, 9) && text.skip("-core") &&
        text.read(common.core, 9)) {
      if (Stage stage = read_stage(text); stage != Stage::none) return stage;
    }
  }
  return Stage::none;
}

// Reads the fields from the warp to the PC, and the uuid at the end.
bool read_common(Text& text, Common& common) {
  if (!read_last_uuid(text, common.uuid) || !text.read(common.warp, 9) || !text.skip(", ")) return false;
  if (text.skip("cta_id=") && !(text.skip_digits() && text.skip(", "))) return false;
  if (text.skip("sid=") && !(text.read(common.slice, 4) && text.skip(", "))) return false;
  return text.skip("PC=") && read_hex(text, common.pc) && text.skip(", ");
}

// Skips a field of any value with the blank after it, as in `ex=ALU, `.
bool skip_field(Text& text, std::string_view name) {
  return text.skip(name) && !text.take_while<is_in_a_word>().empty() && text.skip(" ");
}

bool read_mask(Text& text, Common& common) {
  return text.skip("tmask=") && read_bits(text, common.mask) && text.skip(", ");
}

bool read_flag(Text& text, std::string_view name, bool& flag) {
  if (!text.skip(name)) return false;
  flag = text.skip("1");
  return (flag || text.skip("0")) && text.skip(", ");
}

// Skips the fields of 3.0 such as `wr_xregs=00, `.
void skip_xregs(Text& text) {
  for (Text after = text; ends_with(after.take_while<is_word>(), "_xregs"); text = after) {
    if (starts_with(text.rest(), "_") || !after.skip("=") || !after.skip_digits() || !after.skip(", ")) return;
  }
}

// Reads `{0x3, 0x2}`, in which lane 0 comes last.
bool read_data(Text& text, Lanes& lanes) {
  lanes.clear();
  if (!text.skip("{")) return false;
  do {
    if (!read_hex(text, lanes.emplace_back())) return false;
  } while (text.skip(", "));
  std::reverse(lanes.begin(), lanes.end());
  return text.skip("}");
}

bool is_other_fields(Text text) { return text.rest().find('(') == nowhere; }

std::string register_name(int64_t number) {
  if (number >= 96) return "?";
  return "xfv"[number / 32] + std::to_string(number % 32);
}

// A 64-bit float register holds a 32-bit value with its upper half all ones.
std::string without_nan_box(std::string_view lane) {
  constexpr std::string_view box = "0xffffffff";
  if (lane.size() != box.size() + 8 || !starts_with(lane, box)) return std::string(lane);
  size_t first_digit = std::min(lane.find_first_not_of('0', box.size()), lane.size() - 1);
  return std::string("0x").append(lane.substr(first_digit));
}

// Adds the active lanes of one line to the value of a register, which is empty at first.
void add_slice(std::string& value, int64_t register_number, Lanes& data, const Common& line, size_t width) {
  std::string name = register_name(register_number);
  std::vector<std::string> floats;
  if (name[0] == 'f') {
    floats.reserve(data.size());
    for (std::string_view& lane : data) lane = floats.emplace_back(without_nan_box(lane));
  }
  if (line.mask.size() == width && line.mask.find('0') == nowhere) {
    value = as_value(name, data);
    return;
  }
  Lanes merged = value.empty() ? Lanes(width, idle) : lanes_of(value);
  for (size_t index = 0; index < std::min(line.mask.size(), data.size()); ++index) {
    size_t lane = line.slice * line.mask.size() + index;
    if (line.mask[line.mask.size() - 1 - index] == '1' && lane < merged.size()) merged[lane] = data[index];
  }
  value = as_value(name, merged);
}

// Reads `used_rs=011, rd=5, rs1=6, rs2=7, rs3=0, opds=1110`, which has only one of `used_rs` and `opds`.
bool read_registers(Text& text, std::array<int64_t, 3>& sources) {
  std::string_view used_rs, opds;
  if (text.skip("used_rs=")) {
    if (!read_bits(text, used_rs) || used_rs.size() != 3 || !text.skip(", ")) return false;
  }
  if (!(text.skip("rd=") && text.skip_digits() && text.skip(", rs1=") && text.read(sources[0], 3) &&
        text.skip(", rs2=") && text.read(sources[1], 3) && text.skip(", rs3=") && text.read(sources[2], 3))) {
    return false;
  }
  if (text.skip(", opds=")) {
    if (!read_bits(text, opds) || opds.size() != 4) return false;
  }
  for (size_t index = 0; index < 3; ++index) {
    bool is_used = used_rs.empty() ? !opds.empty() && opds[1 + index] == '1' : used_rs[2 - index] == '1';
    if (!is_used) sources[index] = -1;
  }
  return true;
}

class RtlsimScanner : public LogScanner {
 public:
  RtlsimScanner(Table table, int64_t cores_per_socket, int64_t sockets_per_cluster)
      : LogScanner(table), cores_per_socket_(cores_per_socket), sockets_per_cluster_(sockets_per_cluster) {
    is_running = false;
  }

 private:
  bool read(std::string_view line, int64_t number) override {
    if (find_part(line, " wid=", 1) == nowhere) {
      read_other(line);
      return true;
    }
    if (!is_all_ascii(line)) return false;
    Text text(line);
    Common common;
    Stage stage = find_stage(text, common);
    if (stage == Stage::none) return true;
    if (!read_common(text, common)) return false;
    if (stage == Stage::decode) return read_decode(text, common, number);
    return stage == Stage::commit ? read_commit(text, common, number) : read_operands(text, common, number);
  }

  void read_other(std::string_view line) {
    if (find_part(line, "[sim] run()", 0) != nowhere) {
      if (is_running) {
        end_launch();
      } else {
        discard_launch();
      }
      is_running = true;
    } else if (starts_with(line, "CONFIGS: num_threads=")) {
      end_launch();
      is_running = false;
    }
  }

  bool read_decode(Text text, Common& common, int64_t number) {
    Instruction instruction;
    if (text.skip("instr=") && (text.take_while<is_word>().empty() || !text.skip(", "))) return false;
    if (!skip_field(text, "ex=") || !text.skip("op=")) return false;
    instruction.opcode = text.take_while<is_in_an_opcode>();
    bool writes = false;
    if (!is_word(instruction.opcode[0]) && instruction.opcode[0] != '?') return false;  // it could be a formula
    if (!text.skip(", ") || !read_mask(text, common) || !read_flag(text, "wb=", writes)) return false;
    skip_xregs(text);
    if (!read_registers(text, instruction.source_registers) || !is_other_fields(text)) return false;
    std::string_view immediate;
    if (text.skip(", addr=") || text.skip(", offset=")) read_hex(text, immediate);

    instruction.core = (common.cluster * sockets_per_cluster_ + common.socket) * cores_per_socket_ + common.core;
    instruction.warp = common.warp;
    instruction.uuid = common.uuid;
    instruction.line = number;
    instruction.pc = common.pc;
    instruction.mask.assign(common.mask.rbegin(), common.mask.rend());
    instruction.immediate = immediate;
    add(std::move(instruction));
    return true;
  }

  bool read_operands(Text text, Common& common, int64_t number) {
    if (!skip_field(text, "ex=") || !skip_field(text, "op=") || !read_mask(text, common)) return false;
    if (!(ends_with(text.take(text.rest().find('{')), "rs1_data=") && read_data(text, data_[0]) &&
          text.skip(", rs2_data=") && read_data(text, data_[1]) && text.skip(", rs3_data=") &&
          read_data(text, data_[2]) && is_other_fields(text))) {
      return false;
    }
    Instruction* instruction = under_way(common);
    if (!instruction) return may_be_ignored(common);
    size_t used = 0;
    instruction->sources.reserve(data_.size());
    for (size_t index = 0; index < data_.size(); ++index) {
      int64_t source = instruction->source_registers[index];
      if (source < 0) continue;
      if (used == instruction->sources.size()) instruction->sources.emplace_back();
      add_slice(instruction->sources[used++], source, data_[index], common, instruction->mask.size());
    }
    if (instruction->sources_line == 0) instruction->sources_line = number;
    return true;
  }

  bool read_commit(Text text, Common& common, int64_t number) {
    bool writes = false, is_first = false, is_last = false;
    int64_t destination = 0;
    if (!skip_field(text, "ex=") || !read_mask(text, common) || !read_flag(text, "wb=", writes)) return false;
    if (text.skip("wr_xregs=") && !(text.skip_digits() && text.skip(", "))) return false;
    if (!(text.skip("rd=") && text.read(destination, 3) && text.skip(", ") && read_flag(text, "sop=", is_first) &&
          read_flag(text, "eop=", is_last) && text.skip("data=") && read_data(text, data_[0]) && text.is_at_end())) {
      return false;
    }
    Instruction* instruction = under_way(common);
    if (!instruction) return may_be_ignored(common);
    if (writes) {
      add_slice(instruction->destination, destination, data_[0], common, instruction->mask.size());
      if (instruction->destination_line == 0) instruction->destination_line = number;
    }
    instruction->is_committed = is_last;
    return true;
  }

  Instruction* under_way(const Common& common) {
    Instruction* instruction = find(common.uuid);
    return instruction && instruction->pc == common.pc && !instruction->is_committed ? instruction : nullptr;
  }

  // Whether a line of no instruction is no damage.
  bool may_be_ignored(const Common& common) const { return !is_running || is_micro_op(common.uuid); }

  int64_t cores_per_socket_, sockets_per_cluster_;  // their product is below 2^31
  std::array<Lanes, 3> data_;                       // kept from line to line, to save allocating it
};

}  // namespace rtlsim

FOR_PYTHON Scanner* new_rtlsim_scanner(Table table, int64_t cores_per_socket, int64_t sockets_per_cluster) {
  return new rtlsim::RtlsimScanner(table, cores_per_socket, sockets_per_cluster);
}
