#include "queue.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "../driver/driver.h"
#include "dispatch.h"
#include "memory.h"
#include "stop.h"
#include "wave_report.h"
#include "workers.h"

namespace {
enum PacketType : u8 { VENDOR_PACKET, INVALID_PACKET, DISPATCH_PACKET, BARRIER_AND_PACKET, BARRIER_OR_PACKET = 5 };
enum VendorFormat : u8 { PM4_COMMANDS = 1, BARRIER_ON_VALUE = 2 };
enum Pm4Command : u8 { PM4_NOP = 0x10, PM4_FLUSH_CACHES = 0x58 };

struct AnyPacket { u16 header; u8 vendor_format, body[53]; u64 completion_signal; };
struct BarrierPacket { u64 header, signals[5]; };
struct ValueBarrierPacket { u64 header, signal; i64 value, mask; u32 condition; };
struct Pm4Packet { u32 header, jump, address_low, address_high, control; };
struct Signal { i64 kind, value; u64 mailbox; u32 event, reserved; u64 started, ended; };

/* Offsets in amd_queue_t. */
constexpr u64 READ_INDEX_OFFSET = 128, PROPERTIES_OFFSET = 180, ERROR_SIGNAL_OFFSET = 192;
constexpr u32 PROFILING_PROPERTY = 8;
constexpr i64 TRAP_ERROR = 0x80000000;
constexpr u64 NOT_RUNG = ~u64(0);

struct QueueClosed {};

template <typename T> T acquire(T &place) { return std::atomic_ref(place).load(std::memory_order_acquire); }
i64 signal_value(u64 signal) { return acquire(mapped<Signal>(signal).value); }

void add_to_signal(Signal &signal, i64 amount) {
  const u32 event = signal.mailbox ? signal.event : 0; /* the app may destroy the signal once its value changes */
  std::atomic_ref(signal.value) += amount;
  if (event) driver_set_event(event);
}

/* The runtime sends these after it loads code. */
void run_pm4(const Pm4Packet &packet) {
  const u64 commands = join(bits(packet.address_high, 0, 16), packet.address_low & ~3U);
  for (u64 index = 0; index < bits(packet.control, 0, 20);) {
    const u32 header = mapped<u32>(commands + index * 4), command = bits(header, 8, 8);
    if (command == PM4_FLUSH_CACHES) note_memory_change();
    else if (command != PM4_NOP) cannot_simulate(text("PM4 command %#x, such as profilers send for counters", command));
    index += bits(header, 16, 14) + 2;
  }
}

bool is_reached(const ValueBarrierPacket &packet) {
  if (!packet.signal) return true;
  const i64 value = signal_value(packet.signal) & packet.mask;
  switch (packet.condition) {
  case 0: return value == packet.value;
  case 1: return value != packet.value;
  case 2: return value < packet.value;
  case 3: return value >= packet.value;
  default: cannot_simulate(text("a barrier packet with condition %u", packet.condition));
  }
}
}

Queue::Queue(const QueueAddresses &addresses) : addresses(addresses) {
  *addresses.doorbell = NOT_RUNG;
  report_waves_on_sigterm();
  thread = start_thread("gpu-sim queue", [this] { serve(); });
}

Queue::~Queue() {
  is_closing = true;
  thread.join();
}

u64 Queue::descriptor() const { return addresses.read_index - READ_INDEX_OFFSET; }

/* Doorbells and signals are plain stores, so they are polled: often at first, then once a millisecond. */
template <typename Condition> void Queue::wait_until(Condition condition) {
  const u64 began = driver_clock_ns();
  while (!condition()) {
    if (is_closing) throw QueueClosed{};
    usleep(std::min<u64>(5 + (driver_clock_ns() - began) / 8000, 1000));
  }
}

void Queue::serve() {
  prctl(PR_SET_TIMERSLACK, 1000);
  try {
    process_packets();
  } catch (const QueueClosed &) {
    return;
  } catch (const PageFault &fault) {
    driver_report_fault({!fault.read_only, fault.read_only, 0, 0, fault.address & ~u64(0xfff), GPU_ID, 0});
  } catch (const Trap &) { /* what the runtime's trap handler does */
    auto &error = mapped<Signal>(mapped<u64>(descriptor() + ERROR_SIGNAL_OFFSET));
    add_to_signal(error, TRAP_ERROR - acquire(error.value));
  }
}

void Queue::process_packets() {
  u64 written = 0;
  for (u64 index = 0;; index++) {
    wait_until([&] {
      if (std::atomic_ref(*addresses.doorbell).exchange(NOT_RUNG) != NOT_RUNG)
        written = acquire(mapped<u64>(addresses.write_index));
      return index < written;
    });
    carry_out(addresses.ring + index * sizeof(AnyPacket) % addresses.ring_bytes, index);
  }
}

void Queue::carry_out(u64 address, u64 index) {
  auto &packet = mapped<AnyPacket>(address);
  wait_until([&] { return u8(acquire(packet.header)) != INVALID_PACKET; });
  const u64 started = driver_clock_ns(), signal = packet.completion_signal;
  const u8 type = packet.header;
  switch (type) {
  case DISPATCH_PACKET: {
    Dispatch dispatch(address, descriptor(), index, is_closing);
    run_on_all_cores(dispatch);
    break;
  }
  case BARRIER_AND_PACKET: barrier(address, true); break;
  case BARRIER_OR_PACKET: barrier(address, false); break;
  case VENDOR_PACKET: vendor_packet(address); break;
  default: cannot_simulate(text("an AQL packet of type %u", type));
  }
  if (is_closing) throw QueueClosed{};
  std::atomic_ref(packet.header) = INVALID_PACKET;
  std::atomic_ref(mapped<u64>(addresses.read_index)) = index + 1;
  if (signal) complete(signal, type == DISPATCH_PACKET ? started : driver_clock_ns());
}

void Queue::vendor_packet(u64 address) {
  const u8 format = mapped<AnyPacket>(address).vendor_format;
  if (format == PM4_COMMANDS) run_pm4(mapped<Pm4Packet>(address));
  else if (format == BARRIER_ON_VALUE) wait_until([&] { return is_reached(mapped<ValueBarrierPacket>(address)); });
  else cannot_simulate(text("a vendor packet of format %u", format));
}

void Queue::barrier(u64 address, bool needs_all) {
  BarrierPacket pending = mapped<BarrierPacket>(address);
  wait_until([&] {
    bool any_done = false, any_left = false;
    for (u64 &signal : pending.signals) {
      if (!signal) continue;
      if (signal_value(signal) == 0) {
        signal = 0;
        any_done = true;
      } else {
        any_left = true;
      }
    }
    return !any_left || (any_done && !needs_all);
  });
}

void Queue::complete(u64 signal_address, u64 started) const {
  auto &signal = mapped<Signal>(signal_address);
  if (mapped<u32>(descriptor() + PROPERTIES_OFFSET) & PROFILING_PROPERTY) {
    signal.started = started;
    signal.ended = driver_clock_ns();
  }
  add_to_signal(signal, -1);
}
