#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <openssl/core_names.h>
#include <openssl/store.h>

#include "client/openssl/operations.h"
#include "client/openssl/signing.h"

namespace leafsign::provider {
namespace {

struct Loading {
  const Host* host;
  std::string uri;
  int expected = 0;  // An OSSL_STORE_INFO_* kind, or 0 for any.
  bool done = false;
};

StatusOr<RemoteKey> ParseUri(const std::string& uri) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(uri.substr(uri.find(':') + 1), absl::MaxSplits('?', 1));
  RemoteKey key = {parts.first};
  if (absl::string_view query = parts.second;
      absl::StrContains(uri, '?') && !(absl::ConsumePrefix(&query, "version=") &&
                                       absl::SimpleAtoi(query, &key.version) && key.version > 0)) {
    return Error(Code::kInvalidArgument, "{} is not leafsign:NAME or leafsign:NAME?version=NUMBER",
                 Quoted(uri));
  }
  return key;
}

void* Open(void* context, const char* uri) {
  const auto* host = static_cast<const Host*>(context);
  Loading* loading = nullptr;
  host->Try(Failure::kLoad, [&] {
    loading = new Loading{host, uri};
    return absl::OkStatus();
  });
  return loading;
}

int SetLoadingParams(void* context, const OSSL_PARAM* params) {
  const OSSL_PARAM* expected = OSSL_PARAM_locate_const(params, OSSL_STORE_PARAM_EXPECT);
  return expected == nullptr ||
         OSSL_PARAM_get_int(expected, &static_cast<Loading*>(context)->expected) == 1;
}

// The daemon is asked here and not in Open, whose errors follow OpenSSL's about a missing file.
int Load(void* context, OSSL_CALLBACK* callback, void* argument, OSSL_PASSPHRASE_CALLBACK*, void*) {
  Loading& loading = *static_cast<Loading*>(context);
  loading.done = true;
  Key key = {loading.host, nullptr};
  const int found = loading.host->Try(Failure::kLoad, [&]() -> Status {
    RETURN_IF_ERROR(CheckLibcryptoHashes());
    // The version stays fixed, so that after a rotation the signatures still match the public key.
    ASSIGN_OR_RETURN(key.held, ParseUri(loading.uri));
    ASSIGN_OR_RETURN(key.public_key, FetchPublicKey(*loading.host, *key.held));
    key.type = &KeyTypeWith(key.public_key->oid());
    return absl::OkStatus();
  });
  if (loading.expected == OSSL_STORE_INFO_PUBKEY) {
    key.held.reset();
  }
  return found == 1 ? Deliver(key, callback, argument) : 0;
}

}  // namespace

Functions KeyLoader() {
  return {Function(OSSL_FUNC_STORE_OPEN, Open),
          Function(OSSL_FUNC_STORE_SET_CTX_PARAMS, SetLoadingParams),
          Function(OSSL_FUNC_STORE_LOAD, Load),
          Function(
              OSSL_FUNC_STORE_EOF,
              +[](void* loading) -> int { return static_cast<Loading*>(loading)->done; }),
          Function(
              OSSL_FUNC_STORE_CLOSE,
              +[](void* loading) {
                delete static_cast<Loading*>(loading);
                return 1;
              }),
          {}};
}

}  // namespace leafsign::provider
