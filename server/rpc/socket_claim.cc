#include "server/rpc/socket_claim.h"

#include "server/rpc/sockets.h"

namespace leafsign {
namespace {

bool Answers(const std::string& path) {
  SocketAddress address = Resolve({.socket_path = path}).front();
  const File probe = address.NewSocket();
  return connect(probe.descriptor(), address.get(), address.size) == 0 || errno != ECONNREFUSED;
}

}  // namespace

StatusOr<File> ClaimSocketPath(const std::string& path) {
  struct stat facts = {};
  const bool exists = lstat(path.c_str(), &facts) == 0;
  if (exists && !S_ISSOCK(facts.st_mode)) {
    return Error(Code::kFailedPrecondition,
                 "{} exists and is not a socket; choose another --listen", Quoted(path));
  }
  RETURN_IF_ERROR(MakeDirectories(ParentOf(path)));
  ASSIGN_OR_RETURN(File lock, File::Open(path + ".lock", O_RDONLY | O_CREAT | O_NOFOLLOW));
  ASSIGN_OR_RETURN(const bool locked, lock.TryLock());
  if (!locked || (exists && Answers(path))) {
    return Error(Code::kUnavailable,
                 "the socket {} is in use; stop its server, or choose another --listen",
                 Quoted(path));
  }
  return lock;
}

}  // namespace leafsign
