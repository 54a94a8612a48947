// Writes instructions as JSON, and as the rows of ../table.py. No text that a scanner takes needs an escape.
#include <algorithm>
#include <charconv>

#include "log.h"

namespace {

void append_one(std::string& text, std::string_view part) { text.append(part); }
void append_one(std::string& text, char part) { text.push_back(part); }

void append_one(std::string& text, int64_t number) {
  std::array<char, 20> digits;
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr - digits.data());
}

template <typename... Parts>
void append(std::string& text, const Parts&... parts) {
  (append_one(text, parts), ...);
}

// Appends the fields as an array, in the order of ../instruction.py.
void append_json(std::string& json, const Instruction& one) {
  append(json, '[', one.core, ',', one.warp, ',', one.uuid, ',', one.line, ',');
  for (const std::string* text : {&one.pc, &one.mask, &one.opcode, &one.immediate}) append(json, '"', *text, '"', ',');
  json.push_back('[');
  for (size_t index = 0; index < one.sources.size(); ++index) {
    if (index > 0) json.push_back(',');
    append(json, '"', one.sources[index], '"');
  }
  append(json, ']', ',', '"', one.destination, '"', ',', one.sources_line, ',', one.destination_line, ',');
  append(json, one.is_committed ? "true" : "false", ',', one.launch, ']', '\n');
}

// Appends a list of values as one cell, which needs quotes if it has a comma.
void append_cell(std::string& csv, const std::string* values, size_t count) {
  bool has_comma = count > 1 || (count == 1 && values[0].find(',') != nowhere);
  if (has_comma) csv.push_back('"');
  for (size_t index = 0; index < count; ++index) {
    if (index > 0) csv.append(", ");
    csv.append(values[index]);
  }
  if (has_comma) csv.push_back('"');
}

void append_row(std::string& csv, const Instruction& one) {
  append(csv, one.uuid, ',', one.pc, ',', one.opcode, ',', one.core, ',', one.warp, ',', one.mask, ',');
  append_cell(csv, &one.destination, 1);
  csv.push_back(',');
  append_cell(csv, one.sources.data(), one.sources.size());
  csv.append("\r\n");
}

}  // namespace

void Output::add(Instruction&& instruction) {
  if (table_ == kept_for_lockstep) {
    kept.push_back(std::move(instruction));
    return;
  }
  if (table_ == no_table || !instruction.is_committed) append_json(json, instruction);
  bool is_listed = table_ == of_all_by_launch || (table_ != no_table && instruction.is_committed);
  if (!is_listed) return;
  if (instruction.launch != launch_ && table_ != of_committed_as_one) sort_rows();
  launch_ = instruction.launch;
  size_t offset = unsorted_.size();
  append_row(unsorted_, instruction);
  rows_.push_back({instruction.uuid, offset, unsorted_.size() - offset});
}

// Moves the rows so far into `csv`, in the order of their uuids.
void Output::sort_rows() {
  std::stable_sort(rows_.begin(), rows_.end(), [](const Row& a, const Row& b) { return a.uuid < b.uuid; });
  csv.reserve(csv.size() + unsorted_.size());
  for (const Row& row : rows_) csv.append(unsorted_, row.offset, row.size);
  rows_.clear();
  unsorted_.clear();
}
