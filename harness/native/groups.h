// Sorts a trace's records into groups that are alike but for their times, ids and arguments.
//
// An item's key is its text without those parts. Python reads the first item with each key. If it admits that key, the
// scanner takes all later items that have it. So it needs to check only the parts that it leaves out of the key.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "scanner.h"

constexpr int64_t no_id = -1;

// What is kept of each record in a group.
struct Row {
  int64_t number = 0;  // of the line or packet
  int64_t start = 0;
  int64_t end = 0;
  int64_t id = no_id;
};

// Why the scanner has stopped. groups.py has the same structure.
struct Stop {
  Row first_of_key;  // the item that it stopped before, if that has a new key
  int64_t is_full;   // Python must fetch the rows
};

class GroupScanner : public Scanner {
 public:
  size_t take(std::string_view rest, int64_t number) final;

  void admit(size_t group);
  void clear_rows();
  void forget_keys();
  bool has_too_many_keys() const;

  Stop stop = {};
  std::vector<std::vector<Row>> groups;

 protected:
  // Reads the first item of `rest` into `key` and `row`, and returns its size. Returns 0 if there is any doubt.
  // An item that holds no record leaves the key empty.
  virtual size_t read(std::string_view rest, std::string& key, Row& row) = 0;

 private:
  static constexpr size_t not_admitted = SIZE_MAX;

  std::unordered_map<std::string, size_t> group_by_key_;
  std::string key_;  // of the latest item
  size_t key_bytes_ = 0;
  size_t rows_ = 0;
};
