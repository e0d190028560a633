// The two library functions that the verifier calls. A real boot loader has its own.
#include <stddef.h>
#include <stdint.h>

// A Cortex-M4 loads and stores words at any address.
typedef struct __attribute__((packed, may_alias)) {
  uint32_t value;
} word;

void* memcpy(void* to, const void* from, size_t size) {
  uint8_t* target = to;
  const uint8_t* source = from;
  const uint8_t* const end = source + size;
  for (const uint8_t* const tail = end - size % sizeof(word); source != tail;
       source += sizeof(word), target += sizeof(word)) {
    ((word*)target)->value = ((const word*)source)->value;
  }
  while (source != end) {
    *target++ = *source++;
  }
  return to;
}

int memcmp(const void* a, const void* b, size_t size) {
  const uint8_t* const left = a;
  const uint8_t* const right = b;
  for (size_t i = 0; i < size; ++i) {
    if (left[i] != right[i]) {
      return left[i] - right[i];
    }
  }
  return 0;
}
