// qemu's Cortex-M4 board, with the host's files in the place of flash.
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Opens the file with the image's name and this suffix, or else stops the board.
int board_open(const char* suffix);

// Returns how many bytes it read: 0 at the end of the file.
size_t board_read(int file, uint8_t* buffer, size_t room);

// The board calls this after a reset, and reports the verdict and what it cost.
bool image_is_authentic(void);

#endif
