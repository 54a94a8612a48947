# Starts every thread, calls `update` once for each, and ends the launch. A kernel's file defines `update`.
# It gets x in a0, y in a1, the thread's number in a2 and the address of a word of its own in a3; it returns x in a0.

.equ ARGUMENTS,   0x340     # mscratch: the address of {x, y, scratch}
.equ THREAD,      0xf14
.equ WARP,        0xcc1
.equ CORE,        0xcc2
.equ NUM_THREADS, 0xfc0
.equ NUM_WARPS,   0xfc1
.equ COUNTERS,    0xb00
.equ COUNTER_PAGE, 0x80     # where a 2.x host looks for 32 counters of each core

.macro vortex function, result, first, second
  .insn r CUSTOM_0, \function, 0, \result, \first, \second
.endm
.macro enable_threads mask
  vortex 0, zero, \mask, zero
.endm
.macro spawn_warps count, entry
  vortex 1, zero, \count, \entry
.endm
.macro split token, condition
  vortex 2, \token, \condition, zero
.endm
.macro join token
  vortex 3, zero, \token, zero
.endm
.macro barrier number, warps
  vortex 4, zero, \number, \warps
.endm
# An operation on the low 32 bits of its operands.
.macro word operation, result, first, second
.if XLEN == 64
  \operation\()w \result, \first, \second
.else
  \operation \result, \first, \second
.endif
.endm

  .global _start
_start:
  lla   a0, warp_main
  csrr  a1, NUM_WARPS
  spawn_warps a1, a0

warp_main:
  not   a0, zero
  enable_threads a0
  csrr  s0, ARGUMENTS
  csrr  a2, THREAD
  slli  s1, a2, 2
  lw    s2, 0(s0)
  lw    s3, 4(s0)
  lw    a3, 8(s0)
  add   s2, s2, s1
  add   s3, s3, s1
  add   a3, a3, s1
  lw    a0, (s2)
  lw    a1, (s3)
  jal   update
  sw    a0, (s2)

  csrr  a0, WARP
  bnez  a0, stop
  li    a0, 1
  enable_threads a0
  spawn_warps a0, zero      # a count of one waits until no other warp is left
.if !IS_VORTEX_3            # from 3.0 on, the host reads the counters itself
  csrr  a0, CORE
  slli  a0, a0, 8
  .set  counter, 0
  .rept COUNTERS_WANTED
  csrr  a1, COUNTERS + counter
  sw    a1, COUNTER_PAGE + 8 * counter(a0)
  sw    zero, COUNTER_PAGE + 8 * counter + 4(a0)
  .set  counter, counter + 1
  .endr
.endif
  fence
stop:
  enable_threads zero
