/* Where the standalone simulators expect a kernel. */
SECTIONS {
  /* They exit with a word of this range as their status, so it is cleared. Its address differs between commits. */
  .io 0 : { LONG(0) . = 0x10000; }
  .data 0x100000 : { *(.data .rodata) }
  .text 0x80000000 : { *(.text) }
}
