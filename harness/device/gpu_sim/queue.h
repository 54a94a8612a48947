/* An AQL queue, whose thread carries out its packets in order. */
#pragma once
#include <atomic>
#include <thread>

#include "bits.h"

struct QueueAddresses {
  u64 ring, ring_bytes, read_index, write_index;
  u64 *doorbell;
};

class Queue {
public:
  explicit Queue(const QueueAddresses &addresses);
  /* Abandons the kernel that is running. */
  ~Queue();

private:
  void serve();
  void process_packets();
  void carry_out(u64 address, u64 index);
  void vendor_packet(u64 address);
  void barrier(u64 address, bool needs_all);
  void complete(u64 signal, u64 started) const;
  template <typename Condition> void wait_until(Condition condition);
  u64 descriptor() const;

  QueueAddresses addresses;
  std::atomic<bool> is_closing = false;
  std::thread thread;
};
