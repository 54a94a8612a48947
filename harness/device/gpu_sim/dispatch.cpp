#include "dispatch.h"

#include <list>
#include <utility>

#include "code_object.h"
#include "stop.h"
#include "wave_report.h"

namespace {
constexpr u32 MOST_WORK_ITEMS = 1024, MOST_LDS_BYTES = 65536, MOST_PRIVATE_BYTES = 1 << 18;
/* As many as the largest gfx900 holds, so a kernel that makes progress there does so here. */
constexpr size_t MOST_RESIDENT_WAVES = 2560;
constexpr u64 FEWEST_CLAIMS = 128, LARGEST_CLAIM = 32;

/* What a thread keeps from one kernel to the next, to make short kernels cheap. */
struct ThreadState {
  Caches caches;
  u64 program_version = 0;
  std::list<Workgroup> spare_workgroups;
};

std::array<u32, 3> coordinates(u64 number, const std::array<u32, 3> &size) {
  return {u32(number % size[0]), u32(number / size[0] % size[1]), u32(number / size[0] / size[1])};
}

u32 work_items(const Workgroup &workgroup) { return workgroup.size[0] * workgroup.size[1] * workgroup.size[2]; }

void set_work_item_ids(Wave &wave) {
  const std::array<u32, 3> size = wave.workgroup->size;
  auto [x, y, z] = coordinates(u64(wave.number) * LANES, size);
  for (u32 lane = 0; lane < LANES; x = 0) { /* a row at a time */
    const u32 count = std::min(size[0] - x, LANES - lane);
    for (u32 step = 0; step < count; step++) wave.v[0][lane + step] = x + step;
    std::fill_n(&wave.v[1][lane], count, y);
    std::fill_n(&wave.v[2][lane], count, z);
    lane += count;
    if (++y == size[1]) {
      y = 0;
      z++;
    }
  }
}

/* Most workgroups end in one turn. Whenever a round ends none, one more is started: the others may wait for it. */
bool needs_another(const std::list<Workgroup> &resident, bool any_ended) {
  if (resident.empty()) return true;
  return !any_ended && resident.size() * resident.front().waves.size() < MOST_RESIDENT_WAVES;
}

std::string describe_work_item(const Wave &wave, u32 lane) {
  const Workgroup &workgroup = *wave.workgroup;
  const auto [x, y, z] = coordinates(wave.number * LANES + lane, workgroup.size);
  return text("workgroup (%u, %u, %u), work-item (%u, %u, %u)", workgroup.id[0], workgroup.id[1], workgroup.id[2], x, y, z);
}
}

Dispatch::Dispatch(u64 packet_address, u64 queue_address, u64 id, const std::atomic<bool> &is_abandoned)
    : packet(mapped<DispatchPacket>(packet_address)), descriptor(mapped<KernelDescriptor>(packet.kernel)),
      packet_address(packet_address), queue_address(queue_address), id(id), is_abandoned(is_abandoned) {
  const auto [x, y, z] = packet.workgroup_size;
  const u64 items = u64(x) * y * z;
  if (items == 0 || items > MOST_WORK_ITEMS || packet.lds_bytes > MOST_LDS_BYTES || packet.private_bytes > MOST_PRIVATE_BYTES)
    cannot_simulate(text("a workgroup of %u x %u x %u with %u bytes of LDS and %u of private memory is beyond a gfx900", x, y,
                         z, packet.lds_bytes, packet.private_bytes) + ", in kernel " + kernel_name(packet.kernel));
  for (u32 axis = 0; axis < 3; axis++)
    grid[axis] = (u64(packet.grid_size[axis]) + packet.workgroup_size[axis] - 1) / packet.workgroup_size[axis];
}

void Dispatch::work() {
  const WorkingThread counted;
  try {
    run_workgroups();
  } catch (...) {
    if (!has_failed.exchange(true)) failure = std::current_exception();
  }
}

void Dispatch::check() const {
  if (failure) std::rethrow_exception(failure);
}

void Dispatch::run_workgroups() {
  static thread_local ThreadState state;
  auto &[caches, program_version, spare] = state;
  u64 regions_version = memory_version();
  caches.regions = {};
  if (std::exchange(program_version, regions_version) != regions_version) caches.program.clear();

  std::list<Workgroup> resident;
  Claim claim;
  bool any_ended = false;
  while (!must_stop()) {
    if (needs_another(resident, any_ended)) {
      if (spare.empty()) spare.emplace_back();
      if (start_next(claim, spare.front(), caches)) resident.splice(resident.end(), spare, spare.begin());
    }
    if (resident.empty()) break;
    any_ended = false;
    for (auto next = resident.begin(); next != resident.end() && !must_stop();) {
      if (waves_are_wanted()) {
        left_in_claims += claim.end - claim.next;
        report_waves(*this, resident);
      }
      if (const u64 now = memory_version(); std::exchange(regions_version, now) != now) caches.regions = {};
      const auto workgroup = next++;
      if (take_turn(*workgroup)) {
        spare.splice(spare.begin(), resident, workgroup);
        any_ended = true;
      }
    }
  }
  spare.resize(1);
}

bool Dispatch::start_next(Claim &claim, Workgroup &workgroup, Caches &caches) {
  if (claim.next == claim.end) {
    /* From a large grid a thread takes several at once, or the threads would compete for the counter. */
    const u64 count = std::clamp<u64>(workgroup_count() / FEWEST_CLAIMS, 1, LARGEST_CLAIM);
    claim.next = std::min(next_workgroup.fetch_add(count), workgroup_count());
    claim.end = std::min(claim.next + count, workgroup_count());
    if (claim.next == claim.end) return false;
  }
  workgroup.id = coordinates(claim.next++, grid);
  for (u32 axis = 0; axis < 3; axis++) {
    const u32 full = packet.workgroup_size[axis];
    workgroup.size[axis] = std::min(full, packet.grid_size[axis] - workgroup.id[axis] * full);
  }
  /* A GPU hands out LDS in blocks, which hides small overruns. */
  workgroup.lds.assign(memory_check_is_on() ? packet.lds_bytes : (packet.lds_bytes + 511) / 512 * 512, 0);
  workgroup.waves.resize((work_items(workgroup) + LANES - 1) / LANES);
  for (u32 index = 0; index < workgroup.waves.size(); index++) {
    std::unique_ptr<Wave> &wave = workgroup.waves[index];
    if (!wave) wave = std::make_unique_for_overwrite<Wave>(); /* so registers that are not used take no memory */
    wave->workgroup = &workgroup;
    wave->caches = &caches;
    wave->number = index;
    start_wave(*wave);
  }
  return true;
}

void Dispatch::start_wave(Wave &wave) const {
  wave.state = Wave::PAUSED;
  wave.current = wave.next = wave.caches->program.at(entry());
  wave.scc = wave.indexes_vgprs = false;
  wave.mode = bits(descriptor.resources1, 12, 8);
  wave.private_bytes = (packet.private_bytes + 15) / 16 * 16;
  if (wave.private_bytes > wave.private_stride) {
    /* An odd number of cache lines, so that the lanes do not compete for one set of the host's cache. */
    wave.private_stride = ((wave.private_bytes + 63) / 64 | 1) * 64;
    wave.private_memory = std::make_unique_for_overwrite<u8[]>(size_t(wave.private_stride) * LANES);
  }
  const u32 lanes = std::min(LANES, work_items(*wave.workgroup) - wave.number * LANES);
  wave.set(EXEC, ALL_LANES >> (LANES - lanes));
  set_initial_sgprs(wave);
  set_work_item_ids(wave);
}

/* The descriptor says which values the kernel wants. They fill the first registers in this order. */
void Dispatch::set_initial_sgprs(Wave &wave) const {
  u32 index = 0;
  const auto give = [&](bool is_wanted, auto value) {
    if (!is_wanted) return;
    wave.set(index, value);
    index += sizeof value / 4;
  };
  const u32 user = descriptor.user_sgprs, system = descriptor.resources2;
  constexpr u64 swizzled = u64(1) << 63;
  give(bit(user, 0), PRIVATE_BASE | swizzled); /* the description of the private buffer, in two parts */
  give(bit(user, 0), u64(UINT32_MAX));
  give(bit(user, 1), packet_address);
  give(bit(user, 2), queue_address);
  give(bit(user, 3), packet.arguments);
  give(bit(user, 4), id);
  give(bit(user, 5), PRIVATE_BASE);
  give(bit(user, 6), packet.private_bytes);
  index = bits(system, 1, 5);
  for (u32 axis = 0; axis < 3; axis++) give(bit(system, 7 + axis), wave.workgroup->id[axis]);
  give(bit(system, 10), u32(wave.number == 0) << 31 | u32(wave.workgroup->waves.size()));
  give(bit(system, 0), u32(0)); /* the wave's offset in private memory */
}

/* Returns whether the workgroup ended. */
bool Dispatch::take_turn(Workgroup &workgroup) const {
  for (const auto &wave : workgroup.waves) wave->turn_left = TURN;
  while (true) {
    bool any_paused = false, any_at_barrier = false;
    for (const auto &wave : workgroup.waves) {
      if (wave->state == Wave::PAUSED) run_wave(*wave);
      any_paused |= wave->state == Wave::PAUSED;
      any_at_barrier |= wave->state == Wave::AT_BARRIER;
    }
    if (any_paused) return false;
    if (!any_at_barrier) return true;
    for (const auto &wave : workgroup.waves)
      if (wave->state == Wave::AT_BARRIER) wave->state = Wave::PAUSED;
  }
}

void Dispatch::run_wave(Wave &wave) const {
  try {
    for (wave.state = Wave::RUNNING; wave.state == Wave::RUNNING;) {
      const Instruction &instruction = *wave.next;
      wave.current = &instruction;
      wave.next = instruction.next;
      instruction.execute(wave, instruction);
    }
  } catch (const Unsupported &unsupported) {
    const u64 address = wave.current->address;
    cannot_simulate(unsupported.what + " `" + disassemble(address) + "` in kernel " + kernel_name(kernel()) + ", at " +
                    describe_code(address, entry()));
  } catch (const BadAccess &access) {
    memory_error(access.what + ", in kernel " + kernel_name(kernel()) + ", " + describe_work_item(wave, access.lane) +
                 ", at " + describe_code(wave.current->address, entry()));
  }
}
