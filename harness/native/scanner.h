// A scanner takes the items of a file that are plainly well-formed: lines, JSON objects or packets. It stops before
// any other, and never reports an error. The Python reader reads that one item, and then lets the scanner go on.
#pragma once

#include <cstdint>
#include <string_view>

#define FOR_PYTHON extern "C" __attribute__((visibility("default")))

// Where the reading stands. scanner.py has the same structure.
struct Position {
  int64_t at;      // the offset of the next item in its block
  int64_t passed;  // how many items of the file come before it
};

class Scanner {
 public:
  virtual ~Scanner() = default;

  // Takes the first item of `rest` and returns its size, or returns 0 to stop before it. `number` counts from 1.
  virtual size_t take(std::string_view rest, int64_t number) = 0;
};

// NOLINTBEGIN(misc-definitions-in-headers): a library is compiled as one unit
FOR_PYTHON void scan(Scanner* scanner, const char* block, int64_t size, Position* position) {
  std::string_view rest(block + position->at, size - position->at);
  while (size_t taken = scanner->take(rest, position->passed + 1)) {
    rest.remove_prefix(taken);
    ++position->passed;
  }
  position->at = rest.data() - block;
}

FOR_PYTHON void delete_scanner(Scanner* scanner) { delete scanner; }
// NOLINTEND(misc-definitions-in-headers)
