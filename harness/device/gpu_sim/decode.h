/* What the decoders of the different encodings share. `words` is always an instruction's first 8 bytes. */
#pragma once
#include "instruction.h"

constexpr u32 LITERAL_CODE = 255, FIRST_VGPR_CODE = 256;

/* These all throw Unsupported. */
const Behaviour &set_opcode(Instruction &instruction, Encoding encoding, u32 number);
/* Makes the instruction longer if `code` calls for a literal. */
Source decode_source(Instruction &instruction, u64 words, u32 code, Type type);
void decode_short_vector(Instruction &instruction, u64 words);
void decode_long_vector(Instruction &instruction, u64 words);
