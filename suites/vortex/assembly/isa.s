# Executes every instruction of RV32IMF, Zicond and Vortex, with all threads and with only some.
# It checks nothing itself: lockstep and the golden compare every result.

.equ THREAD,         0xcc0
.equ WARP,           0xcc1
.equ ACTIVE_THREADS, 0xcc4
.equ NUM_WARPS,      0xfc1
.equ ROW, 16        # bytes in a row of the table
.equ ROUND, 5 * ROW

.macro vortex function, result=zero, first=zero, second=zero, group=0
  .insn r CUSTOM_0, \function, \group, \result, \first, \second
.endm
.equ TMC, 0
.equ WSPAWN, 1
.equ SPLIT, 2
.equ JOIN, 3
.equ BAR, 4
.equ PRED, 5
.equ ASYNC_BAR, 6
.equ WSYNC, 7

_start:
  csrr  s0, NUM_WARPS
  lla   t0, every_warp
  vortex WSPAWN, first=s0, second=t0
every_warp:
  csrr  s0, NUM_WARPS
  vortex BAR, second=s0
.if IS_VORTEX_3
  li    t0, 0x100
  vortex ASYNC_BAR, t1, t0, s0      # arrives
  vortex ASYNC_BAR, zero, t0, t1    # waits
.endif
  csrr  t0, WARP
  csrr  t1, mhartid
  or    t0, t0, t1
  bnez  t0, stop
  jal   one_thread

  li    t0, 15
  vortex TMC, first=t0
  csrr  s1, THREAD
  slli  t0, s1, 2
  lla   s2, table
  add   s2, s2, t0
  lla   s3, scratch
  add   s3, s3, t0
  jal   round
  jal   round
.if IS_VORTEX_3
  .insn r4 CUSTOM_1, 0, 1, t2, a0, a1, s1   # wgather
.endif
  sltiu s4, s1, 2                   # each pair of threads runs the last round by itself
  vortex SPLIT, s5, s4
  jal   round
  vortex SPLIT, s6, s1, ra          # ra is x1, which negates the condition
  vortex JOIN, first=s6
  vortex JOIN, first=s5
stop:
  vortex TMC

one_thread:
  li    t0, 0x5a
  csrrw t1, fcsr, t0
  li    t0, 0x13
  csrrc t1, fflags, t0
  csrrs t1, fflags, t0
  csrrwi t1, fflags, 0x15
  csrrci t1, fflags, 0x06
  csrrsi t1, fflags, 0x03
  csrrwi t1, frm, 3                 # rounds up
  li    t0, 1
  vortex SPLIT, t1, t0
  vortex JOIN, first=t1
.if IS_VORTEX_3
  lla   t0, handler
  csrw  mtvec, t0
  .insn r4 CUSTOM_1, 0, 1, t2, t0, t1, t0   # wgather
  ecall
  ebreak
.endif
  ret

.if IS_VORTEX_3
handler:
  csrr  t0, mcause
  csrr  t0, mepc
  addi  t0, t0, 4
  csrw  mepc, t0
  mret
.endif

# Runs each instruction on the next five rows of the table.
round:
  lw    a0, 0(s2)
  lw    a1, ROW(s2)
  flw   f0, 2 * ROW(s2)
  flw   f1, 3 * ROW(s2)
  flw   f2, 4 * ROW(s2)
  addi  s2, s2, ROUND

integers:
.irp op, add, sub, sll, slt, sltu, xor, srl, sra, or, and, mul, mulh, mulhsu, mulhu, div, divu, rem, remu
  \op   t0, a0, a1
.endr
.irp op, addi, slti, sltiu, xori, ori, andi
  \op   t0, a0, -1366
.endr
.irp op, slli, srli, srai
  \op   t0, a0, 17
.endr
  lui   t0, 0xfedcb
  auipc t0, 0x80001
  .insn r OP, 5, 7, t0, a0, a1      # czero.eqz
  .insn r OP, 7, 7, t0, a0, a1      # czero.nez

memory:
  sw    a0, (s3)
  sb    a1, 1(s3)
  sh    a1, 2(s3)
.irp op, lb, lbu, lh, lhu
  \op   t0, 2(s3)
.endr
  lw    t0, (s3)
  fsw   f0, (s3)
  fence
  lw    t0, (s3)

branches:
  li    t0, -1
  li    t1, 1
.irp op, beq, bne, blt, bge, bltu, bgeu
  \op   t0, t1, 1f
  \op   t0, t0, 1f
  nop
1:
.endr

floats:
  csrwi fflags, 0
.if IS_VORTEX_3
  vortex WSYNC                      # see late-rounding.s
.endif
.irp op, fmadd.s, fmsub.s, fnmadd.s, fnmsub.s
  \op   f3, f0, f1, f2, rne
.endr
  fadd.s  f3, f0, f1, rtz
  fsub.s  f3, f0, f1, rdn
  fmul.s  f3, f0, f1, rmm
  fdiv.s  f3, f0, f1, dyn
  fsqrt.s f3, f0, rup
.if IS_VORTEX_3
  vortex WSYNC                      # see early-flags.s
.endif
  csrr  t0, fflags
.irp op, fsgnj.s, fsgnjn.s, fsgnjx.s, fmin.s, fmax.s
  \op   f3, f0, f1
.endr
.irp op, feq.s, flt.s, fle.s
  \op   t0, f0, f1
.endr
.irp op, fcvt.w.s, fcvt.wu.s, fclass.s, fmv.x.w
  \op   t0, f0
.endr
.irp op, fcvt.s.w, fcvt.s.wu, fmv.w.x
  \op   f3, a0
.endr

across_threads:
.irp vote, 0, 1, 2, 3               # all, any, uni and ballot
  vortex \vote, t0, a0, group=1
.endr
  li    t1, 2 << 12 | 1 << 6 | 1    # by one lane, within each pair
.irp shuffle, 4, 5, 6, 7            # up, down, butterfly and index
  vortex \shuffle, t0, a0, t1, group=1
.endr
  csrr  t1, ACTIVE_THREADS
  vortex PRED, zero, s1, t1
  vortex PRED, ra, s1, t1           # negated, so no thread is left and t1 is restored
.if IS_VORTEX_3
  li    t1, 2
  .insn r CUSTOM_0, 1, 4, f3, s2, t1        # packlb.f
  fmv.x.w t0, f3
  .insn r CUSTOM_0, 2, 4, f3, s2, t1        # packlh.f
  fmv.x.w t0, f3
.endif
  ret

.data
# Each round has two rows of integers and three of floats, with a column for each thread.
table:
  .word 0x80000000, 0x7fffffff, 0x12345679, -7
  .word -1,         0,          0x9abcdef0, 3
  .word 0x7f800000, 0x7fc00000, 0x00000001, 0x80000000      # infinity, NaN, the smallest number, -0
  .word 0x00000000, 0x3f800000, 0x3f000000, 0x00000000
  .word 0x3f800000, 0x3f800000, 0x80000001, 0x7f7fffff

  .word 0xdeadbeef, 5,          -1,         0x01000001
  .word 0xcafe8081, 5,          33,         -1366
  .float 2.5,       1.0000001,  -3.3,       3e9
  .float 0.1,       1.0000001,  7.7,        -1e-30
  .float -0.25,     -1.0000002, 1e-3,       1e30

  .word 0x76543210, -100,       0,          0xfffffaab
  .word 0x00012345, -7,         0x7fffffff, 31
  .float 1e20,      -1.5,       0.7,        16777216
  .float 1e20,      -1.5,       -0.3,       1
  .float 1,         2,          3,          4
scratch:
  .zero 8 * ROW
