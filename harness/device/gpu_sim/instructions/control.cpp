/* Branches, calls, barriers, traps, and the wave's mode. */
#include <sched.h>

#include <atomic>

#include "../../driver/driver.h"
#include "../stop.h"
#include "../wave.h"
#include "tables.h"

namespace {
enum HardwareRegister : u32 { MODE_REGISTER = 1, HARDWARE_ID_REGISTER = 4, APERTURES_REGISTER = 15 };
constexpr u32 DEBUG_TRAP = 3, INTERRUPT_MESSAGE = 1;

template <typename Lambda> constexpr Behaviour branch_if(Lambda /*condition*/) {
  const auto execute = [](Wave &wave, const Instruction &instruction) {
    if (!Lambda()(wave)) return;
    wave.next = instruction.target;
    wave.spend(1);
  };
  return Behaviour{execute} | BRANCHES;
}

void get_pc(Wave &wave, const Instruction &instruction) { wave.set(instruction.destination, instruction.next->address); }

void set_pc(Wave &wave, const Instruction &instruction) {
  wave.next = wave.caches->program.at(wave.scalar(instruction.sources[0]));
  wave.spend(1);
}

void swap_pc(Wave &wave, const Instruction &instruction) {
  set_pc(wave, instruction);
  get_pc(wave, instruction);
}

void end_program(Wave &wave, const Instruction & /*instruction*/) { wave.state = Wave::ENDED; }
void wait_at_barrier(Wave &wave, const Instruction & /*instruction*/) { wave.state = Wave::AT_BARRIER; }

/* Accesses finish at once, but a host such as Arm may still reorder them. */
void wait_for_memory(Wave & /*wave*/, const Instruction & /*instruction*/) {
  std::atomic_thread_fence(std::memory_order_acq_rel);
}

void give_way(Wave &wave, const Instruction & /*instruction*/) {
  wave.spend(POLLING_COST);
  if (wave.state == Wave::PAUSED) sched_yield(); /* it may wait for the host, as printf does */
}

void send_message(Wave &wave, const Instruction &instruction) {
  if (instruction.immediate != INTERRUPT_MESSAGE) throw Unsupported{"the message of"};
  driver_set_event(bits(wave.s[M0], 0, 24));
}

void trap(Wave & /*wave*/, const Instruction &instruction) {
  if (bits(instruction.immediate, 0, 8) != DEBUG_TRAP) throw Trap{};
}

/* The part of a hardware register that an immediate names. */
struct RegisterField {
  u32 id, low, count;
  explicit RegisterField(i32 immediate)
      : id(bits(immediate, 0, 6)), low(bits(immediate, 6, 5)), count(bits(immediate, 11, 5) + 1) {}
  bool is_float_mode() const { return id == MODE_REGISTER && low + count <= 8; }
};

void get_register(Wave &wave, const Instruction &instruction) {
  const RegisterField field(instruction.immediate);
  u32 value = 0; /* for the hardware id: every wave is on the first compute unit */
  if (field.is_float_mode()) value = wave.mode;
  else if (field.id == APERTURES_REGISTER) value = join_halves(LDS_APERTURE >> 48, PRIVATE_APERTURE >> 48);
  else if (field.id != HARDWARE_ID_REGISTER) throw Unsupported{"the hardware register of"};
  wave.set(instruction.destination, bits(value, field.low, field.count));
}

void set_register(Wave &wave, const Instruction &instruction) {
  const RegisterField field(instruction.immediate);
  if (!field.is_float_mode()) throw Unsupported{"the hardware register of"};
  const u32 mask = bit_mask<u32>(field.count, field.low), value = wave.scalar(instruction.sources[1]);
  wave.mode = (wave.mode & ~mask) | (value << field.low & mask);
}

/* M0 holds the index in its low byte, and in bits 12 to 15 which operands it is added to. */
void start_indexing(Wave &wave, const Instruction &instruction) {
  wave.indexes_vgprs = true;
  wave.s[M0] = (wave.s[M0] & ~0xf0ffU) | bits(wave.scalar(instruction.sources[0]), 0, 8) | bits(instruction.immediate, 0, 4) << 12;
}

void end_indexing(Wave &wave, const Instruction & /*instruction*/) { wave.indexes_vgprs = false; }

constexpr Opcode CONTROL_OPCODES[] = {
    {SOPP, 0, "s_nop", {do_nothing}},
    {SOPP, 1, "s_endpgm", {end_program}},
    {SOPP, 2, "s_branch", branch_if([](const Wave &) { return true; })},
    {SOPP, 4, "s_cbranch_scc0", branch_if([](const Wave &wave) { return !wave.scc; })},
    {SOPP, 5, "s_cbranch_scc1", branch_if([](const Wave &wave) { return wave.scc; })},
    {SOPP, 6, "s_cbranch_vccz", branch_if([](const Wave &wave) { return wave.pair(VCC) == 0; })},
    {SOPP, 7, "s_cbranch_vccnz", branch_if([](const Wave &wave) { return wave.pair(VCC) != 0; })},
    {SOPP, 8, "s_cbranch_execz", branch_if([](const Wave &wave) { return wave.exec() == 0; })},
    {SOPP, 9, "s_cbranch_execnz", branch_if([](const Wave &wave) { return wave.exec() != 0; })},
    {SOPP, 10, "s_barrier", {wait_at_barrier}},
    {SOPP, 12, "s_waitcnt", {wait_for_memory}},
    {SOPP, 14, "s_sleep", {give_way}},
    {SOPP, 15, "s_setprio", {do_nothing}},
    {SOPP, 16, "s_sendmsg", {send_message}},
    {SOPP, 18, "s_trap", {trap}},
    {SOPP, 28, "s_set_gpr_idx_off", {end_indexing}},
    {SOPC, 17, "s_set_gpr_idx_on", {start_indexing, Type::NONE, {Type::B32}}},
    {SOP1, 28, "s_getpc_b64", {get_pc}},
    {SOP1, 29, "s_setpc_b64", {set_pc, Type::NONE, {Type::B64}}},
    {SOP1, 30, "s_swappc_b64", {swap_pc, Type::B64, {Type::B64}}},
    {SOPK, 17, "s_getreg_b32", {get_register}},
    {SOPK, 18, "s_setreg_b32", {set_register, Type::NONE, {Type::NONE, Type::B32}}},
    {SOPK, 20, "s_setreg_imm32_b32", {set_register, Type::NONE, {Type::NONE, Type::B32}}},
};
}

std::span<const Opcode> control_opcodes() { return CONTROL_OPCODES; }
