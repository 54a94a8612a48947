// Scans roctracer's text. traces/roctracer.py has the shapes of the lines.
#include "groups.h"
#include "text.h"

namespace {

// Reads a correlation id, which is hexadecimal if it has a letter.
bool read_id(std::string_view digits, int64_t& id) {
  if (digits.empty() || digits.size() > 15) return false;
  int base = has_only<is_digit>(digits) ? 10 : 16;
  id = 0;
  for (char digit : digits) id = id * base + (is_digit(digit) ? digit - '0' : digit - 'a' + 10);
  return true;
}

// Whether the text has a colon before a digit of any script, as the start of a second record would.
bool may_hold_a_record(std::string_view text) {
  for (size_t colon = text.find(':'); colon != nowhere; colon = text.find(':', colon + 1)) {
    if (colon + 1 < text.size() && (is_digit(text[colon + 1]) || !is_ascii(text[colon + 1]))) return true;
  }
  return false;
}

bool skip_pair(Text& text) { return text.skip_digits() && text.skip(":") && text.skip_digits() && text.skip(" "); }

bool is_in_a_handle(char c) { return is_word(c) || c == '{' || c == '=' || c == '}'; }

// Whether it is ` = 0`, or ` = 0 made={handle=140}`.
bool is_plain_result(std::string_view tail) {
  Text text(tail);
  if (!text.skip(" = ") || text.take_while<is_hex_digit>().empty()) return false;
  if (text.skip(" made=") && text.take_while<is_in_a_handle>().empty()) return false;
  return text.is_at_end();
}

class RoctracerScanner : public GroupScanner {
 public:
  explicit RoctracerScanner(bool keeps_results) : keeps_results_(keeps_results) {}

 private:
  size_t read(std::string_view rest, std::string& key, Row& row) override {
    std::string_view line = first_line(rest);
    if (line.empty()) return 0;
    Text text(without_line_end(line));
    bool is_plain = text.is_at_end() || read_record(text, key, row);
    return is_plain ? line.size() : 0;
  }

  bool read_record(Text text, std::string& key, Row& row) const {
    if (!text.read(row.start)) return false;
    if (text.skip(" ")) {
      row.end = row.start;
      return read_marker(text, key);
    }
    if (!text.skip(":") || !text.read(row.end) || !text.skip(" ")) return false;
    if (text.skip("async-copy:")) return read_async_copy(text, key);
    return read_call(text, key, row) || read_device_work(text, key, row);
  }

  // `PID:TID OPERATION:RANGE:"TEXT"`
  static bool read_marker(Text text, std::string& key) {
    std::string_view whole = text.rest();
    if (!skip_pair(text) || !text.skip_digits() || !text.skip(":")) return false;
    key.append("marker ").append(text.since(whole));
    if (!text.skip_digits()) return false;
    key.append(text.rest());
    return true;
  }

  // `INDEX:PID`
  static bool read_async_copy(Text text, std::string& key) {
    int64_t index = 0;
    if (!read_id(text.take_while<is_hex_digit>(), index)) return false;
    key.append("copy ").append(text.rest());
    return true;
  }

  // `PID:TID NAME(ARGUMENTS) = RESULT kernel=KERNEL :ID`, where each part after the arguments may be missing
  bool read_call(Text text, std::string& key, Row& row) const {
    std::string_view whole = text.rest();
    if (!skip_pair(text)) return false;
    bool is_hsa = starts_with(text.take_while<is_word>(), "hsa_");
    if (!text.skip("(")) return false;
    std::string_view head = text.since(whole);

    Text without_id = text;
    std::string_view id = without_id.take_last_while<is_hex_digit>();
    if (without_id.skip_last(" :")) {
      if (!read_id(id, row.id)) return false;
      text = without_id;
    } else if (!is_hsa && !ends_with(whole, ")")) {
      return false;  // it may be a kernel, whose name has parameters
    }

    std::string_view arguments = text.take(text.rest().find(')'));
    if (!text.skip(")") || may_hold_a_record(arguments)) return false;
    key.append(head);
    if (keeps_results_ || !is_hsa || !is_plain_result(text.rest())) key.append(")").append(text.rest());
    return true;
  }

  // `AGENT:QUEUE NAME:ID:PID DETAILS`, where the details have no colon
  static bool read_device_work(Text text, std::string& key, Row& row) {
    std::string_view whole = text.rest();
    size_t last_colon = whole.rfind(':');
    if (last_colon == nowhere) return false;
    Text head(whole.substr(0, last_colon));
    if (!read_id(head.take_last_while<is_hex_digit>(), row.id) || !ends_with(head.rest(), ":")) return false;
    key.append("work ").append(head.rest()).append(whole.substr(last_colon));
    return true;
  }

  bool keeps_results_;  // without it, the HSA calls of a group may have different results
};

}  // namespace

FOR_PYTHON Scanner* new_roctracer_scanner(int64_t keeps_results) { return new RoctracerScanner(keeps_results); }
