#include "client/openssl/key.h"

#include <openssl/core_names.h>
#include <openssl/core_object.h>

#include <array>

#include "client/openssl/glue.h"
#include "crypto/check.h"

namespace leafsign::provider {
namespace {

constexpr size_t kMostKeyTypes = 64;

template <size_t kIndex>
void* NewKey(void* host) {
  return new (std::nothrow) Key{static_cast<const Host*>(host), &KeyTypes()[kIndex]};
}

}  // namespace

NewKeyFunction NewKeyOf(const KeyType& type) {
  constexpr auto kFunctions = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{&NewKey<kIndex>...};
  }(std::make_index_sequence<kMostKeyTypes>());
  LEAFSIGN_CHECK(KeyTypes().size() <= kMostKeyTypes);
  return kFunctions[&type - KeyTypes().data()];
}

void FreeKey(void* key) { delete static_cast<Key*>(key); }

int RefusePrivateKey(const Host& host) {
  return host.Try(Failure::kKey, [] {
    return Error(Code::kPermissionDenied,
                 "private keys live only in the daemon; name one as leafsign:NAME, write its "
                 "public key with -pubout, or to sign this way prefer provider=leafsign");
  });
}

int Deliver(const Key& key, OSSL_CALLBACK* callback, void* argument) {
  int kind = OSSL_OBJECT_PKEY;
  const std::array object = {OSSL_PARAM_construct_int(OSSL_OBJECT_PARAM_TYPE, &kind),
                             TextParam(OSSL_OBJECT_PARAM_DATA_TYPE, key.type->name),
                             OSSL_PARAM_construct_octet_string(OSSL_OBJECT_PARAM_REFERENCE,
                                                               const_cast<Key*>(&key), sizeof key),
                             OSSL_PARAM{}};
  return callback(object.data(), argument);
}

}  // namespace leafsign::provider
