# An app as blackbox.sh expects one: it has run-DRIVER targets, and gets its arguments in OPTS.
# It builds and runs in the folder that OUT names, so nothing is written beside its sources.
include $(VORTEX_BUILD)/config.mk

RUNTIME := $(if $(wildcard $(VORTEX_BUILD)/sw/runtime),sw/runtime,runtime)
IS_VORTEX_3 := $(if $(filter sw/runtime,$(RUNTIME)),1,0)
KERNEL := $(firstword $(OPTS))
# The first three hold cycles and instructions. The others count only with --perf.
COUNTERS_WANTED := $(if $(filter-out 0,$(VORTEX_PROFILING)),32,3)

# The tree's own binutils, or else the distribution's.
TOOLCHAIN := $(RISCV_TOOLCHAIN_PATH)/bin/$(RISCV_PREFIX)-
RISCV := $(if $(wildcard $(TOOLCHAIN)as),$(TOOLCHAIN),riscv64-unknown-elf-)

run-%: host kernel
	@cd "$$OUT" && LD_LIBRARY_PATH="$(VORTEX_BUILD)/$(RUNTIME):$$LD_LIBRARY_PATH" VORTEX_DRIVER=$* ./host $(OPTS)

host:
	@$(CC) -O1 -ffp-contract=off -DIS_VORTEX_3=$(IS_VORTEX_3) -I$(VORTEX_HOME)/$(RUNTIME)/include \
	  -I$(VORTEX_BUILD)/hw -I$(VORTEX_BUILD)/sw host.c -L$(VORTEX_BUILD)/$(RUNTIME) -lvortex -lm -o "$$OUT/host"

kernel:
	@$(RISCV)as -g -march=rv$(XLEN)imf_zicsr -mno-relax --defsym XLEN=$(XLEN) --defsym IS_VORTEX_3=$(IS_VORTEX_3) \
	  --defsym COUNTERS_WANTED=$(COUNTERS_WANTED) start.s kernels/$(KERNEL).s -o "$$OUT/kernel.o"
	@$(RISCV)ld -m elf$(XLEN)lriscv -Ttext=0x80000000 "$$OUT/kernel.o" -o "$$OUT/kernel.elf"
	@$(RISCV)objcopy -O binary -j .text "$$OUT/kernel.elf" "$$OUT/kernel.bin"

.PHONY: host kernel
