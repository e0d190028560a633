#include "server/access/tokens.h"

#include "api/limits.h"
#include "common/pending_file.h"
#include "crypto/hasher.h"
#include "server/custody/secret.h"

namespace leafsign {

// A token is 256 random bits, so it needs neither a salt nor a slow hash.
std::string HashOfToken(std::string_view token) { return AsString(Sha256Of({AsBytes(token)})); }

StatusOr<std::string> NewToken(const std::string& name, const std::string& path) {
  if (!CheckKeyName(name).ok() || ResolveOutput(path) == "-") {
    return Error(Code::kInvalidArgument,
                 "a token needs a file, and a name of 1 to 128 characters of A-Za-z0-9._-");
  }
  const std::string token = "leafsign_" + Hex(RandomString(32));
  ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(path, S_IRUSR | S_IWUSR));
  RETURN_IF_ERROR(file.Finish(token + "\n", PendingFile::Existing::kRefuse));
  return fmt::format("\n[[token]]\nname = \"{}\"\nsha256 = \"{}\"\n", name,
                     Hex(HashOfToken(token)));
}

}  // namespace leafsign
