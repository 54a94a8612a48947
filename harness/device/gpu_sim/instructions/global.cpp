/* Scalar loads, and the vector memory instructions. A row such as load_dword stands for flat_load_dword,
 * global_load_dword, scratch_load_dword and buffer_load_dword. */
#include <cstring>

#include "../../driver/driver.h"
#include "transfers.h"

namespace {
/* Compilers widen an aligned scalar load of 1 or 2 bytes to 4, and of 12 to 16, and ignore the rest.
 * So only NEEDED bytes must be in the allocation. */
template <u32 DWORDS, u32 NEEDED = DWORDS * 4> void scalar_load(Wave &wave, const Instruction &instruction) {
  const Addressing &addressing = instruction.addressing;
  const u64 address = (wave.pair(addressing.scalar) + addressing.offset + u32(wave.scalar(addressing.scalar_offset))) / 4 * 4;
  memcpy(&wave.s[instruction.destination], locate_scalar(wave, address, DWORDS * 4, NEEDED), DWORDS * sizeof(u32));
}

void read_clock(Wave &wave, const Instruction &instruction) { wave.set(instruction.destination, driver_clock_ns()); }

/* There are no caches, so only the order of accesses remains. */
void fence(Wave & /*wave*/, const Instruction & /*instruction*/) { std::atomic_thread_fence(std::memory_order_seq_cst); }

template <typename T> T swap_if_equal(T old, T data, T expected) { return old == expected ? data : old; }

constexpr Opcode GLOBAL_OPCODES[] = {
    {SMEM, 0, "s_load_dword", {scalar_load<1, 1>}},
    {SMEM, 1, "s_load_dwordx2", {scalar_load<2>}},
    {SMEM, 2, "s_load_dwordx4", {scalar_load<4, 12>}},
    {SMEM, 3, "s_load_dwordx8", {scalar_load<8>}},
    {SMEM, 4, "s_load_dwordx16", {scalar_load<16>}},
    {SMEM, 32, "s_dcache_inv", {fence}},
    {SMEM, 33, "s_dcache_wb", {fence}},
    {SMEM, 34, "s_dcache_inv_vol", {fence}},
    {SMEM, 35, "s_dcache_wb_vol", {fence}},
    {SMEM, 36, "s_memtime", {read_clock}},
    {SMEM, 37, "s_memrealtime", {read_clock}},

    {VMEM, 16, "load_ubyte", {load<u8>}},
    {VMEM, 17, "load_sbyte", {load<i8>}},
    {VMEM, 18, "load_ushort", {load<u16>}},
    {VMEM, 19, "load_sshort", {load<i16>}},
    {VMEM, 20, "load_dword", {load_dword}},
    {VMEM, 21, "load_dwordx2", {load<u64>}},
    {VMEM, 22, "load_dwordx3", {load<u32, 3>}},
    {VMEM, 23, "load_dwordx4", {load<u32, 4>}},
    {VMEM, 24, "store_byte", {store<u8>}},
    {VMEM, 25, "store_byte_d16_hi", {store_high_half<u8>}},
    {VMEM, 26, "store_short", {store<u16>}},
    {VMEM, 27, "store_short_d16_hi", {store_high_half<u16>}},
    {VMEM, 28, "store_dword", {store_dword}},
    {VMEM, 29, "store_dwordx2", {store<u64>}},
    {VMEM, 30, "store_dwordx3", {store<u32, 3>}},
    {VMEM, 31, "store_dwordx4", {store<u32, 4>}},
    {VMEM, 32, "load_ubyte_d16", {load_half<u8, 0>}},
    {VMEM, 33, "load_ubyte_d16_hi", {load_half<u8, 16>}},
    {VMEM, 34, "load_sbyte_d16", {load_half<i8, 0>}},
    {VMEM, 35, "load_sbyte_d16_hi", {load_half<i8, 16>}},
    {VMEM, 36, "load_short_d16", {load_half<u16, 0>}},
    {VMEM, 37, "load_short_d16_hi", {load_half<u16, 16>}},
    {VMEM, 62, "buffer_wbinvl1", {fence}},
    {VMEM, 63, "buffer_wbinvl1_vol", {fence}},

    {VMEM, 64, "atomic_swap", {atomic<updates::swap<u32>>}},
    {VMEM, 65, "atomic_cmpswap", {atomic<swap_if_equal<u32>>}},
    {VMEM, 66, "atomic_add", {atomic<updates::add<u32>>}},
    {VMEM, 67, "atomic_sub", {atomic<updates::subtract<u32>>}},
    {VMEM, 68, "atomic_smin", {atomic<updates::min<i32>>}},
    {VMEM, 69, "atomic_umin", {atomic<updates::min<u32>>}},
    {VMEM, 70, "atomic_smax", {atomic<updates::max<i32>>}},
    {VMEM, 71, "atomic_umax", {atomic<updates::max<u32>>}},
    {VMEM, 72, "atomic_and", {atomic<updates::bit_and<u32>>}},
    {VMEM, 73, "atomic_or", {atomic<updates::bit_or<u32>>}},
    {VMEM, 74, "atomic_xor", {atomic<updates::bit_xor<u32>>}},
    {VMEM, 75, "atomic_inc", {atomic<updates::increment<u32>>}},
    {VMEM, 76, "atomic_dec", {atomic<updates::decrement<u32>>}},

    {VMEM, 96, "atomic_swap_x2", {atomic<updates::swap<u64>>}},
    {VMEM, 97, "atomic_cmpswap_x2", {atomic<swap_if_equal<u64>>}},
    {VMEM, 98, "atomic_add_x2", {atomic<updates::add<u64>>}},
    {VMEM, 99, "atomic_sub_x2", {atomic<updates::subtract<u64>>}},
    {VMEM, 100, "atomic_smin_x2", {atomic<updates::min<i64>>}},
    {VMEM, 101, "atomic_umin_x2", {atomic<updates::min<u64>>}},
    {VMEM, 102, "atomic_smax_x2", {atomic<updates::max<i64>>}},
    {VMEM, 103, "atomic_umax_x2", {atomic<updates::max<u64>>}},
    {VMEM, 104, "atomic_and_x2", {atomic<updates::bit_and<u64>>}},
    {VMEM, 105, "atomic_or_x2", {atomic<updates::bit_or<u64>>}},
    {VMEM, 106, "atomic_xor_x2", {atomic<updates::bit_xor<u64>>}},
    {VMEM, 107, "atomic_inc_x2", {atomic<updates::increment<u64>>}},
    {VMEM, 108, "atomic_dec_x2", {atomic<updates::decrement<u64>>}},
};
}

std::span<const Opcode> global_opcodes() { return GLOBAL_OPCODES; }
