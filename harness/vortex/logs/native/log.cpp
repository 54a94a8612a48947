#include "log.h"

namespace {

constexpr size_t held_if_committed = 64, held_if_uncommitted = 20'000;

bool has_runtime_inside(std::string_view line) {
  size_t at = find_part(line, runtime_prefix, 2);
  return at != nowhere && at > 0;
}

// Takes the lines of the trace, and leaves the app's output and the counters to ../summary.py.
class TraceSkipper : public Scanner {
  static bool is_space(char c) { return c == ' '; }

  size_t take(std::string_view rest, int64_t /*number*/) override {
    std::string_view line = first_line(rest);
    Text text(line);
    if (text.skip("TRACE ") || text.skip("DEBUG ")) return line.size();
    text.take_while<is_space>();
    return text.skip("\n") || (text.skip_digits() && text.skip(": ")) ? line.size() : 0;
  }
};

}  // namespace

size_t LogScanner::take(std::string_view rest, int64_t number) {
  std::string_view line = first_line(rest);
  if (line.empty() || output.is_full() || has_runtime_inside(line)) return 0;
  return read(without_line_end(line), number) ? line.size() : 0;
}

void LogScanner::finish() {
  end_launch();
  output.sort_rows();
}

Instruction& LogScanner::add(Instruction&& instruction) {
  if (is_new_launch_) ++launch_;
  is_new_launch_ = false;
  Instruction& added = held_.emplace_back(std::move(instruction));
  added.launch = launch_;
  by_uuid_[added.uuid] = &added;
  while (held_.size() > (held_.front().is_committed ? held_if_committed : held_if_uncommitted)) release_oldest();
  return added;
}

Instruction* LogScanner::find(int64_t uuid) {
  auto found = by_uuid_.find(uuid);
  return found == by_uuid_.end() ? nullptr : found->second;
}

void LogScanner::end_launch() {
  while (!held_.empty()) release_oldest();
  is_new_launch_ = true;
}

void LogScanner::discard_launch() {
  if (!held_.empty()) --launch_;
  for (const Instruction& instruction : held_) by_uuid_.erase(instruction.uuid);
  held_.clear();
  is_new_launch_ = true;
}

void LogScanner::release_oldest() {
  Instruction& oldest = held_.front();
  if (!shows_commits_) oldest.is_committed = true;
  by_uuid_.erase(oldest.uuid);
  output.add(std::move(oldest));
  held_.pop_front();
}

// The lanes of a value such as `x5={0x4, -}`.
Lanes lanes_of(std::string_view value) {
  Text text(value.substr(value.find('{') + 1));
  text.skip_last("}");
  Lanes lanes;
  do {
    lanes.push_back(text.take(text.rest().find(',')));
  } while (text.skip(", "));
  return lanes;
}

std::string as_value(std::string_view name, const Lanes& lanes) {
  std::string value;
  value.reserve(name.size() + 3 + lanes.size() * std::size("0x80000000, "));
  value.append(name).append("={");
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    if (lane > 0) value.append(", ");
    value.append(lanes[lane]);
  }
  value.push_back('}');
  return value;
}

FOR_PYTHON Scanner* new_trace_skipping_scanner() { return new TraceSkipper; }
FOR_PYTHON int64_t is_running(LogScanner* scanner) { return scanner->is_running; }
FOR_PYTHON void finish(LogScanner* scanner) { scanner->finish(); }
FOR_PYTHON const char* json_of(LogScanner* scanner) { return scanner->output.json.c_str(); }
FOR_PYTHON const char* csv_of(LogScanner* scanner) { return scanner->output.csv.c_str(); }

FOR_PYTHON void clear_output(LogScanner* scanner) {
  scanner->output.json.clear();
  scanner->output.csv.clear();
}
