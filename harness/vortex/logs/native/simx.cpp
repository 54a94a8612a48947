// Scans a log of simx. ../simx.py has the shapes of the lines, and says what they mean.
#include <unordered_set>

#include "log.h"

namespace simx {

struct Fetch {
  int64_t core = 0, warp = 0;
  std::string mask, pc;
};

// Reads `cid=0, wid=1, tmask=1111, PC=0x80000000`, which must be all of the text.
bool read_position(Text text, Fetch& fetch) {
  std::string_view mask, pc;
  if (!(text.skip("cid=") && text.read(fetch.core, 9) && text.skip(", wid=") && text.read(fetch.warp, 9) &&
        text.skip(", tmask=") && read_bits(text, mask) && text.skip(", PC=") && read_hex(text, pc))) {
    return false;
  }
  fetch.mask = mask;
  fetch.pc = pc;
  return text.is_at_end();
}

// Whether it is a value such as `x5={0x4, -}`.
bool is_value(Text text) {
  if (!(text.skip("x") || text.skip("f")) || !text.skip_digits() || !text.skip("={")) return false;
  std::string_view lane;
  do {
    if (!text.skip(idle) && !read_hex(text, lane)) return false;
  } while (text.skip(", "));
  return text.skip("}") && text.is_at_end();
}

// Whether it is one of 2.2's operands: a register, a number, or such as `imm=4`.
bool is_operand(std::string_view word) {
  Text number(word), name(word);
  std::string_view hex;
  number.skip("-");
  if ((read_hex(number, hex) || number.skip_digits()) && number.is_at_end()) return true;
  if (word.size() > 1 && (word[0] == 'x' || word[0] == 'f' || word[0] == 'v') && has_only<is_digit>(word.substr(1))) {
    return true;
  }
  bool has_name = !name.take_while<is_word>().empty() && is_lower(word[0]);
  return has_name && (name.skip("=") || name.skip(":")) && !name.is_at_end();
}

bool is_in_an_opcode(char c) { return is_word(c) || c == '.'; }
bool is_in_an_operand(char c) { return c != ' ' && c != ','; }

bool are_operands(Text text) {
  while (text.skip(" ") || text.skip(", ")) {
    if (!is_operand(text.take_while<is_in_an_operand>())) return false;
  }
  return text.is_at_end();
}

// The value with the active lanes of the next slice filled in.
std::string joined(std::string_view value, std::string_view next_slice) {
  Lanes lanes = lanes_of(value), next = lanes_of(next_slice);
  lanes.resize(std::min(lanes.size(), next.size()));
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    if (next[lane] != idle) lanes[lane] = next[lane];
  }
  return as_value(register_of(value), lanes);
}

class SimxScanner : public LogScanner {
 public:
  explicit SimxScanner(Table table) : LogScanner(table) { shows_commits_ = false; }

 private:
  bool read(std::string_view line, int64_t number) override {
    Text text(line);
    if (text.skip("TRACE ")) {
      shows_commits_ = true;
      return read_trace(line);
    }
    if (text.skip("DEBUG ")) {
      if (text.skip("Src")) return read_value(text, true, number);
      if (text.skip("Des")) return text.skip("t") && read_value(text, false, number);
      if (text.skip("Fet")) return text.skip("ch: ") && read_fetch(text);
      if (text.skip("Ins")) return text.skip("tr") && read_instruction(text, number);
      return true;
    }
    if (text.skip("[VXDRV] START")) start_launch();
    // Such a line may be one of the above, whose start the app's text has cut off.
    return !(text.skip("Fetch: ") || text.skip("Instr") || text.skip("Src") || text.skip("Dest Reg: "));
  }

  void start_launch() {
    first_uuids_.clear();
    current_ = nullptr;
    end_launch();
  }

  bool read_trace(std::string_view line) {
    constexpr std::string_view commit = "commit: ", pipeline = "pipeline";
    size_t at = find_part(line, commit, commit.find(':'));
    if (at == nowhere) return true;
    if (!is_ascii(line[at - 1]) || !ends_with(line.substr(0, at - 1), pipeline)) return line.find(pipeline) == nowhere;
    Text text(line.substr(at + commit.size()));
    int64_t uuid = 0;
    if (!read_last_uuid(text, uuid)) return false;
    Instruction* instruction = find(uuid);
    if (instruction && find_part(text.rest(), "eop=0", 1) == nowhere) instruction->is_committed = true;
    return true;
  }

  bool read_fetch(Text text) {
    std::string_view code;
    if (text.skip("code=") && !(read_hex(text, code) && text.skip(", "))) return false;
    int64_t uuid = 0;
    Fetch fetch;
    if (!read_last_uuid(text, uuid) || !read_position(text, fetch)) return false;
    current_ = nullptr;
    latest_fetch_ = uuid;
    fetched_[uuid] = std::move(fetch);
    if ((uuid & 0xFFFFFFFF) == 0) {
      if (first_uuids_.count(uuid) > 0) start_launch();
      first_uuids_.insert(uuid);
    }
    return true;
  }

  bool read_instruction(Text text, int64_t number) {
    Instruction instruction;
    instruction.uuid = latest_fetch_;
    text.skip_last(" ");
    std::string_view code;
    bool is_old = text.skip(" ");
    if (is_old ? !read_hex(text, code) : !read_last_uuid(text, instruction.uuid)) return false;
    if (!text.skip(": ")) return false;
    instruction.opcode = text.take_while<is_in_an_opcode>();
    if (!is_upper(instruction.opcode[0])) return false;

    std::string_view operands = text.rest();
    Fetch fetch;
    if (is_old ? !are_operands(text) : !cut_off_suffix(operands, fetch)) return false;
    if (!has_only<is_plain>(operands)) return false;
    if (auto fetched = fetched_.find(instruction.uuid); fetched != fetched_.end()) {
      if (fetch.pc.empty()) fetch = std::move(fetched->second);
      fetched_.erase(fetched);
    }
    if (fetch.pc.empty()) return is_micro_op(instruction.uuid);

    instruction.core = fetch.core;
    instruction.warp = fetch.warp;
    instruction.mask = std::move(fetch.mask);
    instruction.pc = std::move(fetch.pc);
    instruction.line = number;
    instruction.immediate = operands.substr(operands.rfind(' ') + 1);
    current_ = &add(std::move(instruction));
    return true;
  }

  // Leaves only the operands. After them, 3.0 may have flags in brackets, and late 2.x has the position.
  static bool cut_off_suffix(std::string_view& operands, Fetch& fetch) {
    std::string_view whole = operands;
    if (size_t bracket = whole.find('['); bracket != nowhere) {
      Text before(whole.substr(0, bracket));
      bool is_suffix = before.skip_last(" ") && ends_with(whole, "]");
      operands = before.rest();
      return is_suffix;
    }
    size_t position = find_part(whole, ", cid=", 5);
    operands = whole.substr(0, position);
    return position == nowhere || read_position(Text(whole.substr(position + 2)), fetch);
  }

  bool read_value(Text text, bool is_source, int64_t number) {
    int64_t index = 0, uuid = 0;
    if ((is_source && !text.read(index, 1)) || !text.skip(" Reg: ")) return false;
    if (text.skip("v")) return true;
    bool has_uuid = read_last_uuid(text, uuid);
    if (!is_value(text)) return false;
    Instruction* instruction = has_uuid ? find(uuid) : current_;
    if (!instruction) return has_uuid && is_micro_op(uuid);

    if (is_source) {
      instruction->sources.reserve(3);
      instruction->sources.emplace_back(text.rest());
      if (instruction->sources_line == 0) instruction->sources_line = number;
    } else if (instruction->destination.empty()) {
      instruction->destination = text.rest();
      instruction->destination_line = number;
    } else {
      instruction->destination = joined(instruction->destination, text.rest());
    }
    return true;
  }

  std::unordered_map<int64_t, Fetch> fetched_;  // by uuid
  int64_t latest_fetch_ = 0;
  Instruction* current_ = nullptr;  // it is the newest that is held, so only the end of a launch releases it
  std::unordered_set<int64_t> first_uuids_;
};

}  // namespace simx

FOR_PYTHON Scanner* new_simx_scanner(Table table) { return new simx::SimxScanner(table); }
