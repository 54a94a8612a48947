# Thread 0 reads from thread 1, which is idle. The RTL then gives it its own value, and simx gives it 0.
_start:
  li x8, 1
  li x28, 195
  .insn r CUSTOM_0, 5, 1, x13, x8, x28  # SHFL.DOWN
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
