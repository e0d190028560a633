/* The MPS2 AN386 board. qemu loads every section in place, so start-up copies and clears nothing. */
MEMORY {
  code (rx) : ORIGIN = 0x00000000, LENGTH = 64K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}

timer = 0x40000000;

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > code
  .stack (NOLOAD) : { stack_limit = .; . += 8K; stack_top = .; } > ram
  .bss : { *(.data*) *(.bss*) } > ram
}
