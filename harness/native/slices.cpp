#include "slices.h"

#include <algorithm>
#include <map>
#include <tuple>

FOR_PYTHON void sort_events(int64_t count, Row* events) {
  std::stable_sort(events, events + count,
                   [](const Row& a, const Row& b) { return std::tie(a.start, a.number) < std::tie(b.start, b.number); });
}

FOR_PYTHON Paired pair_events(int64_t count, Row* events, const EventRole* roles) {
  constexpr int64_t slice_begin = 1, slice_end = 2;
  std::map<int64_t, std::vector<Row>> open_by_track;
  Paired paired = {};
  for (int64_t index = 0; index < count; ++index) {
    Row event = events[index];
    const EventRole& role = roles[event.id];
    if (role.type == slice_begin) {
      open_by_track[role.track].push_back(event);
    } else if (role.type == slice_end) {
      std::vector<Row>& open = open_by_track[role.track];
      if (open.empty()) return {0, 0, event.number};
      open.back().end = event.start;
      events[paired.finished++] = open.back();
      open.pop_back();
    } else {
      events[paired.finished++] = event;
    }
  }
  std::stable_sort(events, events + paired.finished, [](const Row& a, const Row& b) { return a.id < b.id; });
  for (const auto& [track, open] : open_by_track) {
    for (const Row& event : open) events[paired.finished + paired.open++] = event;
  }
  return paired;
}
