// Sorts the columns of traces/columns.py.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "scanner.h"

// Fills `order` with the indexes of the records, sorted by start, then the longest first, and then by tie-breaker.
FOR_PYTHON void sort_by_time(int64_t count, const int64_t* starts, const int64_t* ends, const int64_t* tie_breakers,
                             uint32_t* order) {
  std::iota(order, order + count, 0);
  std::stable_sort(order, order + count, [=](uint32_t a, uint32_t b) {
    return std::tie(starts[a], ends[b], tie_breakers[a]) < std::tie(starts[b], ends[a], tie_breakers[b]);
  });
}

FOR_PYTHON void sort_numbers(int64_t count, int64_t* numbers) { std::sort(numbers, numbers + count); }
