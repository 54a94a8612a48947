/* One launch of a kernel. Any number of threads take workgroups from it. */
#pragma once
#include <atomic>
#include <exception>

#include "wave.h"

struct DispatchPacket {
  u16 header, dimensions, workgroup_size[3], reserved;
  u32 grid_size[3], private_bytes, lds_bytes;
  u64 kernel, arguments;
};

/* The older amd_kernel_code_t, which the runtime's copy kernels have, keeps these fields in the same places. */
struct KernelDescriptor {
  u64 unused[2];
  i64 entry_offset;
  u32 reserved[6], resources1, resources2;
  u16 user_sgprs;
};

class Dispatch {
public:
  Dispatch(u64 packet_address, u64 queue_address, u64 id, const std::atomic<bool> &is_abandoned);

  /* Runs workgroups on this thread until none is left. */
  void work();
  /* Throws the PageFault or Trap that ended the kernel, if one did. Call it after all work. */
  void check() const;

  u64 workgroup_count() const { return u64(grid[0]) * grid[1] * grid[2]; }
  u64 workgroups_not_started() const {
    return workgroup_count() - std::min<u64>(next_workgroup, workgroup_count()) + left_in_claims;
  }
  u64 kernel() const { return packet.kernel; }
  u64 entry() const { return packet.kernel + descriptor.entry_offset; }

private:
  /* The workgroups that one thread has taken and not yet started. */
  struct Claim {
    u64 next = 0, end = 0;
  };

  bool must_stop() const { return is_abandoned || has_failed; }
  void run_workgroups();
  bool start_next(Claim &claim, Workgroup &workgroup, Caches &caches);
  void start_wave(Wave &wave) const;
  void set_initial_sgprs(Wave &wave) const;
  bool take_turn(Workgroup &workgroup) const;
  void run_wave(Wave &wave) const;

  DispatchPacket packet;
  KernelDescriptor descriptor;
  u64 packet_address, queue_address, id;
  std::array<u32, 3> grid{}; /* in workgroups */
  const std::atomic<bool> &is_abandoned;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  std::atomic<u64> left_in_claims = 0; /* by the threads that have stopped to report their waves */
  alignas(64) std::atomic<u64> next_workgroup = 0;
};
