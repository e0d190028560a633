#include "common/paths.h"

#include <unistd.h>

#include <cstdlib>

namespace leafsign {
namespace {

// The specification has a relative path ignored.
std::string PathIn(const char* variable, const std::string& otherwise) {
  const char* path = secure_getenv(variable);
  return path != nullptr && *path == '/' ? path : otherwise;
}

std::string Home() { return PathIn("HOME", ""); }
std::string StateHome() { return PathIn("XDG_STATE_HOME", Home() + "/.local/state"); }

}  // namespace

std::string DefaultAddress() {
  return "unix:" + PathIn("XDG_RUNTIME_DIR", StateHome()) + "/leafsign/leafsign.sock";
}

std::string DefaultDataDirectory() {
  return PathIn("XDG_DATA_HOME", Home() + "/.local/share") + "/leafsign/data";
}

std::string DefaultWitnessDirectory() { return StateHome() + "/leafsign/witness"; }

std::array<std::string, 2> UsualRuntimeDirectories() {
  const std::string user = std::to_string(geteuid());
  return {"/dev/shm/leafsign-" + user, "/run/user/" + user + "/leafsign"};
}

std::string DefaultRuntimeDirectory() {
  const std::string session = PathIn("XDG_RUNTIME_DIR", "");
  return session.empty() ? UsualRuntimeDirectories()[0] : session + "/leafsign";
}

std::string DefaultMasterKeyFile() {
  return PathIn("XDG_CONFIG_HOME", Home() + "/.config") + "/leafsign/master.key";
}

std::string ReceiptDirectory() { return StateHome() + "/leafsign/receipts"; }

}  // namespace leafsign
