/* How the simulator ends the process. */
#pragma once
#include <string>

#include "bits.h"

/* Thrown by an instruction, so that the report can add the instruction and the kernel. */
struct Unsupported { std::string what; };

__attribute__((format(printf, 1, 2))) std::string text(const char *format, ...);

/* Each prints one line on stderr. If several threads stop at once, only the first prints. */
[[noreturn]] void cannot_simulate(const std::string &cause);
[[noreturn]] void memory_error(const std::string &cause);
