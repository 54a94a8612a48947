// Gives any bytes to a scanner, and plays Python's part. fuzz.py compiles it with all scanners, under sanitizers.
#include <cstdio>
#include <memory>
#include <vector>

#include "groups.h"
#include "lockstep.h"
#include "slices.h"

FOR_PYTHON Scanner* new_roctracer_scanner(int64_t keeps_results);
FOR_PYTHON Scanner* new_rocprofv3_csv_scanner(const char* roles);
FOR_PYTHON Scanner* new_rocprofv3_json_scanner();
FOR_PYTHON Scanner* new_perfetto_scanner();
FOR_PYTHON Scanner* new_simx_scanner(Table table);
FOR_PYTHON Scanner* new_rtlsim_scanner(Table table, int64_t cores_per_socket, int64_t sockets_per_cluster);
FOR_PYTHON Scanner* new_trace_skipping_scanner();

namespace {

// The scanner that an input's first letter names. Its second byte chooses the options.
Scanner* scanner_for(char letter, uint8_t options) {
  auto table = static_cast<Table>(options % 4);
  switch (letter) {
    case 'r':
      return new_roctracer_scanner(options % 2);
    case 'c':
      return new_rocprofv3_csv_scanner(options % 2 ? "kkkkise" : "kkknise");
    case 'j':
      return new_rocprofv3_json_scanner();
    case 'p':
      return new_perfetto_scanner();
    case 's':
      return new_simx_scanner(table);
    case 'v':
      return new_rtlsim_scanner(table, 999'999'999, 2);
    default:
      return new_trace_skipping_scanner();
  }
}

// Returns whether the scanner should try the same item again.
bool answer(GroupScanner& scanner, const Position& position) {
  bool is_new_key = scanner.stop.first_of_key.number == position.passed + 1;
  if (is_new_key) scanner.admit(position.passed % 5);
  if (position.passed % 64 == 63) {
    scanner.clear_rows();
    scanner.forget_keys();
  }
  return is_new_key;
}

void pair_groups(const GroupScanner& scanner) {
  constexpr EventRole roles[] = {{1, 0}, {1, 1}, {2, 0}, {3, 0}, {1, 0}};  // one for each group that `answer` admits
  std::vector<Row> events;
  for (size_t group = 0; group < scanner.groups.size(); ++group) {
    for (const Row& row : scanner.groups[group]) events.push_back({row.number, row.start, row.end, int64_t(group)});
  }
  sort_events(events.size(), events.data());
  pair_events(events.size(), events.data(), roles);
}

void scan_all(Scanner* scanner, char letter, std::string_view block) {
  auto* groups = dynamic_cast<GroupScanner*>(scanner);
  bool has_lines = letter != 'j' && letter != 'p';
  for (Position position{}; static_cast<size_t>(position.at) < block.size(); ++position.passed) {
    scan(scanner, block.data(), block.size(), &position);
    if (groups && answer(*groups, position)) continue;
    size_t next = block.find(letter == 'j' ? '{' : '\n', position.at + !has_lines);
    position.at = next == nowhere ? block.size() : next + has_lines;
  }
  if (groups) pair_groups(*groups);
  if (auto* log = dynamic_cast<LogScanner*>(scanner)) log->finish();
}

// Compares the log before the first form feed with the one after it, or else the log with itself.
void compare_logs(std::string_view logs, uint8_t options) {
  size_t cut = logs.find('\f');
  std::array<std::string_view, 2> texts = {logs.substr(0, cut), cut == nowhere ? logs : logs.substr(cut + 1)};
  std::array<std::unique_ptr<Scanner>, 2> scanners;
  for (size_t side = 0; side < 2; ++side) {
    bool is_simx = texts[side].find("DEBUG Fetch") != nowhere;
    scanners[side].reset(is_simx ? new_simx_scanner(kept_for_lockstep) : new_rtlsim_scanner(kept_for_lockstep, 1, 1));
    scan_all(scanners[side].get(), 'l', texts[side]);
  }
  auto output = [&](size_t side) -> Output& { return dynamic_cast<LogScanner&>(*scanners[side]).output; };
  Lockstep(options % 3 == 0, options % 3 == 1).advance(output(0), output(1));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return 0;
  auto letter = static_cast<char>(data[0]);
  std::string_view block(reinterpret_cast<const char*>(data) + 2, size - 2);
  if (letter == 'l') {
    compare_logs(block, data[1]);
  } else {
    scan_all(std::unique_ptr<Scanner>(scanner_for(letter, data[1])).get(), letter, block);
  }
  return 0;
}

#ifndef WITH_LIBFUZZER
// Reads inputs from stdin, each after its size in four bytes. Prints how many there were.
int main() {
  int count = 0;
  for (uint32_t size = 0; std::fread(&size, sizeof size, 1, stdin) == 1; ++count) {
    std::vector<uint8_t> input(size);
    if (std::fread(input.data(), 1, size, stdin) != size) return 1;
    LLVMFuzzerTestOneInput(input.data(), size);
  }
  std::printf("%d\n", count);
}
#endif
