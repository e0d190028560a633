#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <openssl/prov_ssl.h>

#include <array>

#include "client/openssl/host.h"
#include "client/openssl/operations.h"
#include "crypto/catalogue.h"

namespace leafsign::provider {
namespace {

// Any stranger can ask for a handshake, and so could use up a stateful key.
bool SignsHandshakes(const KeyType& type) { return !type.algorithm->stateful() && !type.prehash; }

// draft-reddy-tls-slhdsa numbers SLH-DSA in the order of its identifiers, which end in 20 to 31.
// The other sets' end in family.shape, and they get 0xFE, for private use, and those two digits.
unsigned CodePointOf(const KeyType& type) {
  const std::vector<std::string> arcs = absl::StrSplit(type.oid, '.');
  const int last = std::stoi(arcs.back());
  return type.algorithm->status == kStandard
             ? 0x0911 + last - 20
             : 0xFE00 + 16 * std::stoi(arcs[arcs.size() - 2]) + last;
}

int Announce(const KeyType& type, OSSL_CALLBACK* callback, void* argument) {
  const std::string tls_name =
      absl::StrReplaceAll(NormalName(type.name), {{"slh-dsa", "slhdsa"}, {"+", ""}, {"-", "_"}});
  unsigned code_point = CodePointOf(type);
  unsigned bits = SecurityBits(*type.algorithm);
  int oldest_version = TLS1_3_VERSION;
  int no_newest_version = 0;
  // The names are in provider-base(7) from OpenSSL 3.2 on.
  const std::array scheme = {
      TextParam("tls-sigalg-iana-name", tls_name),
      TextParam("tls-sigalg-name", type.name),
      TextParam("tls-sigalg-oid", type.oid),
      TextParam("tls-sigalg-keytype", type.tls_alias.empty() ? type.name : type.tls_alias),
      TextParam("tls-sigalg-keytype-oid", type.oid),
      OSSL_PARAM_construct_uint("tls-sigalg-code-point", &code_point),
      OSSL_PARAM_construct_uint("tls-sigalg-sec-bits", &bits),
      OSSL_PARAM_construct_int("tls-min-tls", &oldest_version),
      OSSL_PARAM_construct_int("tls-max-tls", &no_newest_version),
      OSSL_PARAM{}};
  return callback(scheme.data(), argument);
}

}  // namespace

int GetCapabilities(void* host, const char* capability, OSSL_CALLBACK* callback, void* argument) {
  // Success for other capabilities too: libssl gives up if a provider fails to list its groups.
  return static_cast<const Host*>(host)->Try(Failure::kStart, [&] {
    for (const KeyType& type : KeyTypes()) {
      if (absl::EqualsIgnoreCase(capability, "TLS-SIGALG") && SignsHandshakes(type) &&
          Announce(type, callback, argument) != 1) {
        return Error(Code::kInternal, "OpenSSL refuses {} for TLS", type.name);
      }
    }
    return absl::OkStatus();
  });
}

}  // namespace leafsign::provider
