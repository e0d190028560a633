#include "board.h"

// Arm's semihosting calls.
enum {
  SYS_OPEN = 1,
  SYS_WRITE0 = 4,
  SYS_READ = 6,
  SYS_GET_CMDLINE = 0x15,
  SYS_EXIT_EXTENDED = 0x20
};
enum { OPEN_TO_READ = 1, APPLICATION_EXIT = 0x20026 };

// With `-icount shift=0` an instruction takes 1 ns, and the board's clock runs at 25 MHz.
#define INSTRUCTIONS_PER_TICK 40
#define UNUSED_STACK 0xA5C3E187

// From board.ld.
extern volatile struct {
  uint32_t control, value, reload;
} timer;
extern volatile uint32_t stack_limit[], stack_top[];

static uintptr_t host(uintptr_t operation, const void* argument) {
  register uintptr_t r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static void print(const char* text) { host(SYS_WRITE0, text); }

static void print_number(uint32_t number) {
  char digits[11];
  char* first = &digits[10];
  *first = '\0';
  do {
    *--first = (char)('0' + number % 10);
    number /= 10;
  } while (number > 0);
  print(first);
}

static void stop(uintptr_t status) {
  const uintptr_t request[] = {APPLICATION_EXIT, status};
  for (;;) {
    host(SYS_EXIT_EXTENDED, request);
  }
}

int board_open(const char* suffix) {
  static char name[1024];
  uintptr_t line[] = {(uintptr_t)name, sizeof name - sizeof ".counter"};
  size_t length = host(SYS_GET_CMDLINE, line) == 0 ? line[1] : 0;
  while ((name[length] = *suffix++) != '\0') {
    ++length;
  }
  const uintptr_t request[] = {(uintptr_t)name, OPEN_TO_READ, length};
  const int file = (int)host(SYS_OPEN, request);
  if (file < 0) {
    print("cannot open ");
    print(name);
    print("\n");
    stop(2);
  }
  return file;
}

size_t board_read(int file, uint8_t* buffer, size_t room) {
  const uintptr_t request[] = {(uintptr_t)file, (uintptr_t)buffer, room};
  return room - host(SYS_READ, request);
}

static void reset(void) {
  volatile uint32_t* here;
  __asm__ volatile("mov %0, sp" : "=r"(here));
  for (volatile uint32_t* word = stack_limit; word < here; ++word) {
    *word = UNUSED_STACK;
  }
  timer.value = timer.reload = UINT32_MAX;  // It counts down.
  timer.control = 1;

  const bool authentic = image_is_authentic();

  const uint32_t ticks = UINT32_MAX - timer.value;
  volatile uint32_t* deepest = stack_limit;
  while (*deepest == UNUSED_STACK) {
    ++deepest;
  }
  print(authentic ? "accepted: " : "rejected: ");
  print_number(ticks * INSTRUCTIONS_PER_TICK);
  print(" instructions, ");
  print_number((uint32_t)(here - deepest) * sizeof *here);
  print(" bytes of stack\n");
  stop(authentic ? 0 : 1);
}

static void fault(void) {
  print("fault\n");
  stop(2);
}

__attribute__((section(".vectors"), used)) static const struct {
  volatile uint32_t* stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
