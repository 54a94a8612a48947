/* Names for kernels and instructions. They are slow, and only for reports. */
#pragma once
#include <string>

#include "bits.h"

std::string kernel_name(u64 descriptor);
/* FILE:LINE if the code was compiled with -g, else the distance from the kernel's entry. */
std::string describe_code(u64 address, u64 entry);
/* Assembly text if the runtime's disassembler is installed, else the instruction's first words. */
std::string disassemble(u64 address);
