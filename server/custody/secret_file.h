// Files in which the operator keeps a key, a passphrase or a PIN.
#pragma once

#include "common/status.h"
#include "server/custody/secret.h"

namespace leafsign {

// The file's text, without a byte order mark or white space around it. Refuses a file that is
// empty, or open to other users. `what` names it in errors.
StatusOr<Secret> ReadSecretFile(const std::string& path, std::string_view what);

}  // namespace leafsign
