// The section numbers are those of https://sqlite.org/fileformat2.html.
#include "server/state/journal/page_scan.h"

#include <unistd.h>

#include "common/file.h"
#include "crypto/bytes.h"
#include "server/state/journal/database.h"

namespace leafsign {
namespace {

constexpr char kTableLeaf = 0x0D;     // 1.6
constexpr size_t kPageHeader = 8;     // 1.6
constexpr int64_t kLogHeader = 32;    // 4.1
constexpr int64_t kFrameHeader = 24;  // 4.1

// It is cut short at the end of the page.
std::string_view Take(std::string_view& bytes, uint64_t size) {
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(taken.size());
  return taken;
}

// 1.6, for numbers below 2^56.
uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t number = 0;
  for (uint64_t byte = 0x80; byte >= 0x80;) {
    byte = FromBigEndian(AsBytes(Take(bytes, 1)));
    number = number << 7 | (byte & 0x7F);
  }
  return number;
}

// 2.1: the serial type of a NULL or a BLOB.
uint64_t TakeSize(std::string_view& bytes) {
  const uint64_t type = TakeVarint(bytes);
  return type < 12 ? 0 : (type - 12) / 2;
}

Status ScanPage(std::string_view page, const LedgerRowSink& sink) {
  const size_t cells = page.front() == kTableLeaf ? FromBigEndian(AsBytes(page.substr(3, 2))) : 0;
  std::string_view offsets = page.substr(kPageHeader, 2 * cells);
  while (!offsets.empty()) {
    std::string_view cell = page.substr(FromBigEndian(AsBytes(Take(offsets, 2))) % page.size());
    TakeVarint(cell);  // The record's size.
    const auto sequence = static_cast<int64_t>(TakeVarint(cell));
    TakeVarint(cell);             // The size of its header.
    if (TakeVarint(cell) == 0) {  // A column that is the row's ID is stored as NULL.
      const uint64_t key_size = TakeSize(cell);
      const uint64_t sealed_size = TakeSize(cell);
      const std::string_view retry_key = Take(cell, key_size);
      RETURN_IF_ERROR(sink(sequence, retry_key, Take(cell, sealed_size)));
    }
  }
  return absl::OkStatus();
}

Status ScanFile(const std::string& path, int64_t first, int64_t spacing,
                const LedgerRowSink& sink) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  ASSIGN_OR_RETURN(const struct stat facts, file.Stat());
  std::string page(kPageSize, '\0');
  for (int64_t offset = first; offset < facts.st_size; offset += spacing) {
    if (pread(file.descriptor(), page.data(), page.size(), offset) == kPageSize) {
      RETURN_IF_ERROR(ScanPage(page, sink));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Status ScanForLedgerRows(const std::string& journal, const LedgerRowSink& sink) {
  RETURN_IF_ERROR(UnlessMissing(ScanFile(journal, 0, kPageSize, sink)));
  return UnlessMissing(
      ScanFile(LogOf(journal), kLogHeader + kFrameHeader, kFrameHeader + kPageSize, sink));
}

}  // namespace leafsign
