// What the scanners of both simulators share. They do what ../simx.py and ../rtlsim.py do, for plain lines only.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "scanner.h"
#include "text.h"

constexpr std::string_view runtime_prefix = "[VXDRV] ";
constexpr std::string_view idle = "-";

// The same as in ../instruction.py.
struct Instruction {
  int64_t core = 0, warp = 0, uuid = 0, line = 0;
  std::string pc, mask, opcode, immediate;
  std::vector<std::string> sources;
  std::string destination;
  int64_t sources_line = 0, destination_line = 0;
  bool is_committed = false;
  int64_t launch = 0;

  std::array<int64_t, 3> source_registers = {};  // rtlsim's, of which an unused one is -1
};

// What is made of the instructions. ../scanned.py has the same numbers.
enum Table : int64_t {
  no_table = 0,  // all are given as JSON. With a table, only those that never committed are
  of_all_by_launch = 1,
  of_committed_by_launch = 2,
  of_committed_as_one = 3,
  kept_for_lockstep = 4,  // Python gets nothing
};

// Collects the finished instructions until Python fetches them.
class Output {
 public:
  explicit Output(Table table) : table_(table) {}

  void add(Instruction&& instruction);
  void sort_rows();
  bool is_full() const { return json.size() + csv.size() > 1 << 18 || kept.size() > 1 << 10; }

  std::string json;  // an instruction on each line
  std::string csv;
  std::vector<Instruction> kept;

 private:
  struct Row {
    int64_t uuid;
    size_t offset, size;  // in `unsorted_`
  };

  Table table_;
  int64_t launch_ = 0;  // of the rows
  std::vector<Row> rows_;
  std::string unsorted_;
};

// Holds instructions while more of their lines may follow, as the Window of ../instruction.py does.
class LogScanner : public Scanner {
 public:
  explicit LogScanner(Table table) : output(table) {}

  size_t take(std::string_view rest, int64_t number) final;
  void finish();

  Output output;
  bool is_running = true;  // if not, a line that does not fit its shape is no damage

 protected:
  // Reads a line without its end. Returns false if there is any doubt, and has then changed no instruction.
  virtual bool read(std::string_view line, int64_t number) = 0;

  Instruction& add(Instruction&& instruction);
  Instruction* find(int64_t uuid);
  void end_launch();
  void discard_launch();

  bool shows_commits_ = true;  // if not, an instruction that was printed counts as done

 private:
  void release_oldest();

  std::deque<Instruction> held_;
  std::unordered_map<int64_t, Instruction*> by_uuid_;
  int64_t launch_ = 0;
  bool is_new_launch_ = true;
};

inline bool is_micro_op(int64_t uuid) { return (uuid & 0xFF000000) != 0; }
inline bool is_bit(char c) { return c == '0' || c == '1'; }

// Where `part` first occurs. It is found by its character at `rare_index`, which should be a rare one.
inline size_t find_part(std::string_view text, std::string_view part, size_t rare_index) {
  char rare = part[rare_index];
  for (size_t at = text.find(rare, rare_index); at != nowhere; at = text.find(rare, at + 1)) {
    if (starts_with(text.substr(at - rare_index), part)) return at - rare_index;
  }
  return nowhere;
}

// Reads `0x80000000`.
inline bool read_hex(Text& text, std::string_view& number) {
  Text after = text;
  if (!after.skip("0x") || after.take_while<is_hex_digit>().empty()) return false;
  number = after.since(text.rest());
  text = after;
  return true;
}

inline bool read_bits(Text& text, std::string_view& bits) {
  bits = text.take_while<is_bit>();
  return !bits.empty();
}

// Reads ` (#UUID)` from the end of the text.
inline bool read_last_uuid(Text& text, int64_t& uuid) {
  Text before = text;
  if (!before.skip_last(")") || !Text(before.take_last_while<is_digit>()).read(uuid) || !before.skip_last(" (#")) {
    return false;
  }
  text = before;
  return true;
}

using Lanes = std::vector<std::string_view>;

inline std::string_view register_of(std::string_view value) { return value.substr(0, value.find('=')); }
Lanes lanes_of(std::string_view value);
std::string as_value(std::string_view name, const Lanes& lanes);
