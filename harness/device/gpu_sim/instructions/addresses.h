/* Finds the host's bytes for an access, and checks that the kernel may touch them. */
#pragma once
#include "../wave.h"

enum class Action : u8 { READ, WRITE, ATOMIC };

struct Access {
  Action action;
  u32 bytes;
  i32 offset; /* added to each lane's address */
};

/* Where each enabled lane's bytes are. */
struct alignas(64) Places : std::array<u8 *, LANES> {};

/* Both throw BadAccess for the memory check, and PageFault without it. */
void locate(Wave &wave, const Addressing &addressing, const Access &access, Places &places);
/* The usual access, in which all lanes touch one run of dwords in global memory or LDS. Null for any other. */
u8 *locate_run(Wave &wave, const Addressing &addressing, Action action);
/* Only the first `needed` bytes must be in the allocation. */
const u8 *locate_scalar(Wave &wave, u64 address, u32 bytes, u32 needed);
