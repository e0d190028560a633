#include "server/custody/secret_file.h"

#include <unistd.h>

#include "common/file.h"

namespace leafsign {
namespace {

// Kubernetes mounts a Secret as root's, and readable by the pod's group. Any other group access
// would let other users in.
bool OpenToOthers(const struct stat& facts) {
  const mode_t group_may = facts.st_uid == 0 && geteuid() != 0 ? S_IRGRP : 0;
  return S_ISREG(facts.st_mode) && (facts.st_mode & (S_IRWXG | S_IRWXO) & ~group_may) != 0;
}

// Unlike isspace, this uses no table. It takes the same course for every printable character.
bool IsBlank(uint8_t c) { return c <= ' '; }

}  // namespace

StatusOr<Secret> ReadSecretFile(const std::string& path, std::string_view what) {
  const StatusOr<File> file = File::Open(path, O_RDONLY);
  if (!file.ok()) {
    return Error(Code::kFailedPrecondition, "the {} is needed: {}", what, MessageOf(file.status()));
  }
  ASSIGN_OR_RETURN(const struct stat facts, file->Stat());
  if (OpenToOthers(facts)) {
    return Error(Code::kFailedPrecondition,
                 "other users have access to the {} {}; run chmod 600 on it", what, Quoted(path));
  }
  Secret secret(Secret::kLargest);
  ASSIGN_OR_RETURN(const size_t size, file->Read({secret.data(), secret.size()}));
  ByteView text =
      AsBytes(WithoutByteOrderMark({reinterpret_cast<const char*>(secret.data()), size}));
  while (!text.empty() && IsBlank(text.front())) {
    text = text.subspan(1);
  }
  while (!text.empty() && IsBlank(text.back())) {
    text = text.first(text.size() - 1);
  }
  if (text.empty() || size == Secret::kLargest) {
    return Error(Code::kFailedPrecondition, "the {} {} must hold 1 to {} bytes of text", what,
                 Quoted(path), Secret::kLargest - 1);
  }
  std::memmove(secret.data(), text.data(), text.size());
  secret.Shrink(text.size());
  return secret;
}

}  // namespace leafsign
