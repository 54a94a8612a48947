#include "groups.h"

#include <algorithm>

namespace {

constexpr size_t most_rows = 1 << 17;
constexpr size_t most_keys = 1 << 15;
constexpr size_t longest_key = 1 << 15;
constexpr size_t most_key_bytes = 1 << 24;

}  // namespace

size_t GroupScanner::take(std::string_view rest, int64_t number) {
  if (stop.is_full) return 0;
  Row row{number};
  key_.clear();
  size_t size = read(rest, key_, row);
  if (size == 0 || key_.empty()) return size;
  if (key_.size() > longest_key || row.start <= 0 || row.end < row.start) return 0;
  // `verify` reports the id 0, so such records are not like the others.
  key_ += row.id == no_id ? '-' : row.id == 0 ? '0' : '+';

  auto known = group_by_key_.find(key_);
  if (known == group_by_key_.end()) {
    group_by_key_.emplace(key_, not_admitted);
    key_bytes_ += key_.size();
    stop = {row, has_too_many_keys()};
    return 0;
  }
  if (known->second == not_admitted) return 0;
  groups[known->second].push_back(row);
  stop.is_full = ++rows_ >= most_rows;
  return size;
}

// From now on, the items with the key of the latest one go into this group.
void GroupScanner::admit(size_t group) {
  groups.resize(std::max(groups.size(), group + 1));
  group_by_key_[key_] = group;
}

void GroupScanner::clear_rows() {
  for (std::vector<Row>& rows : groups) {
    bool was_mostly_unused = rows.size() < rows.capacity() / 4;
    rows.clear();
    if (was_mostly_unused) rows.shrink_to_fit();
  }
  rows_ = 0;
  stop.is_full = false;
}

void GroupScanner::forget_keys() {
  group_by_key_.clear();
  key_bytes_ = 0;
}

bool GroupScanner::has_too_many_keys() const { return group_by_key_.size() > most_keys || key_bytes_ > most_key_bytes; }

FOR_PYTHON Stop* stop_of(GroupScanner* scanner) { return &scanner->stop; }
FOR_PYTHON void admit(GroupScanner* scanner, int64_t group) { scanner->admit(group); }
FOR_PYTHON int64_t count_rows(GroupScanner* scanner, int64_t group) { return scanner->groups[group].size(); }
FOR_PYTHON const Row* rows_of(GroupScanner* scanner, int64_t group) { return scanner->groups[group].data(); }
FOR_PYTHON void clear_rows(GroupScanner* scanner) { scanner->clear_rows(); }
FOR_PYTHON int64_t has_too_many_keys(GroupScanner* scanner) { return scanner->has_too_many_keys(); }
FOR_PYTHON void forget_keys(GroupScanner* scanner) { scanner->forget_keys(); }
