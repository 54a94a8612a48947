// Pairs the beginnings of Perfetto's slices with their ends, for traces/perfetto_slices.py.
// An event is a Row whose `id` is the index of its EventRole.
#pragma once

#include "groups.h"

struct EventRole {
  int64_t type;  // as in perfetto_trace.proto
  int64_t track;
};

// perfetto_slices.py has the same structure.
struct Paired {
  int64_t finished;      // how many rows are whole records. They come first, sorted by role
  int64_t open;          // how many beginnings come after those
  int64_t stray_packet;  // of the first end that has no beginning, or 0. If there is one, the rows mean nothing
};

FOR_PYTHON void sort_events(int64_t count, Row* events);

// Replaces the events, which are in the order of time, with what `Paired` describes.
FOR_PYTHON Paired pair_events(int64_t count, Row* events, const EventRole* roles);
