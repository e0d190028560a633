#include <openssl/core_names.h>

#include <array>

#include "client/openssl/key.h"
#include "client/openssl/operations.h"

namespace leafsign::provider {
namespace {

const Key& AsKey(const void* key) { return *static_cast<const Key*>(key); }

void* DuplicateKey(const void* key, int selection) {
  void* copy = Duplicate<Key>(key);
  if (copy != nullptr && (selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 0) {
    static_cast<Key*>(copy)->held.reset();
  }
  return copy;
}

int Has(const void* key, int selection) {
  return key != nullptr &&
         ((selection & OSSL_KEYMGMT_SELECT_PUBLIC_KEY) == 0 || AsKey(key).public_key) &&
         ((selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 0 || AsKey(key).held);
}

int Match(const void* first, const void* second, int selection) {
  const Key& a = AsKey(first);
  const Key& b = AsKey(second);
  return a.type == b.type &&
         ((selection & OSSL_KEYMGMT_SELECT_KEYPAIR) == 0 ||
          (a.public_key && b.public_key && a.public_key->raw() == b.public_key->raw()));
}

// From OpenSSL 3.5 on, the default provider has SLH-DSA too, and OpenSSL tries to move a key to the
// provider that it prefers. Import and Export refuse private keys, so each signs where it lives.
int Import(void* object, int, const OSSL_PARAM* params) {
  Key& key = *static_cast<Key*>(object);
  if (OSSL_PARAM_locate_const(params, OSSL_PKEY_PARAM_PRIV_KEY) != nullptr) {
    return RefusePrivateKey(*key.host);
  }
  return key.host->Try(Failure::kKey, [&]() -> Status {
    Bytes raw;
    RETURN_IF_ERROR(ReadBytesParam(params, OSSL_PKEY_PARAM_PUB_KEY, raw));
    ASSIGN_OR_RETURN(key.public_key, PublicKey::FromOid(key.type->oid, raw));
    return absl::OkStatus();
  });
}

int Export(void* object, int selection, OSSL_CALLBACK* callback, void* argument) {
  const Key& key = AsKey(object);
  if (key.held && (selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 0) {
    return RefusePrivateKey(*key.host);
  }
  if (!key.public_key) {
    return 0;
  }
  const Bytes& raw = key.public_key->raw();
  const std::array params = {
      OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, const_cast<uint8_t*>(raw.data()),
                                        raw.size()),
      OSSL_PARAM{}};
  return callback(params.data(), argument);
}

const OSSL_PARAM* TransferredParams(int) {
  static const OSSL_PARAM params[] = {OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, nullptr, 0),
                                      OSSL_PARAM_END};
  return params;
}

const OSSL_PARAM* GettableKeyParams(void*) {
  static const OSSL_PARAM params[] = {
      OSSL_PARAM_int(OSSL_PKEY_PARAM_BITS, nullptr),
      OSSL_PARAM_int(OSSL_PKEY_PARAM_SECURITY_BITS, nullptr),
      OSSL_PARAM_int(OSSL_PKEY_PARAM_MAX_SIZE, nullptr),
      OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_MANDATORY_DIGEST, nullptr, 0),
      OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, nullptr, 0),
      OSSL_PARAM_END};
  return params;
}

int GetKeyParams(void* key, OSSL_PARAM* request) {
  if (!AsKey(key).public_key) {
    return 0;
  }
  const Algorithm& algorithm = AsKey(key).public_key->algorithm();
  const Bytes& raw = AsKey(key).public_key->raw();
  return Answer(request, OSSL_PKEY_PARAM_BITS, OSSL_PARAM_set_size_t, 8 * raw.size()) &&
         Answer(request, OSSL_PKEY_PARAM_SECURITY_BITS, OSSL_PARAM_set_int,
                SecurityBits(algorithm)) &&
         Answer(request, OSSL_PKEY_PARAM_MAX_SIZE, OSSL_PARAM_set_size_t,
                algorithm.signature_size()) &&
         // The schemes hash messages themselves.
         Answer(request, OSSL_PKEY_PARAM_MANDATORY_DIGEST, OSSL_PARAM_set_utf8_string, "") &&
         Answer(request, OSSL_PKEY_PARAM_PUB_KEY, OSSL_PARAM_set_octet_string, raw.data(),
                raw.size());
}

}  // namespace

Functions KeyManagement(const KeyType& type) {
  return {Function(OSSL_FUNC_KEYMGMT_NEW, NewKeyOf(type)),
          Function(OSSL_FUNC_KEYMGMT_FREE, FreeKey),
          Function(
              OSSL_FUNC_KEYMGMT_LOAD, +[](const void* key, size_t) { return Duplicate<Key>(key); }),
          Function(OSSL_FUNC_KEYMGMT_DUP, DuplicateKey),
          Function(OSSL_FUNC_KEYMGMT_HAS, Has),
          // A key is checked when it is made.
          Function(
              OSSL_FUNC_KEYMGMT_VALIDATE,
              +[](const void* key, int selection, int) { return Has(key, selection); }),
          Function(OSSL_FUNC_KEYMGMT_MATCH, Match),
          Function(OSSL_FUNC_KEYMGMT_IMPORT, Import),
          Function(OSSL_FUNC_KEYMGMT_IMPORT_TYPES, TransferredParams),
          Function(OSSL_FUNC_KEYMGMT_EXPORT, Export),
          Function(OSSL_FUNC_KEYMGMT_EXPORT_TYPES, TransferredParams),
          Function(OSSL_FUNC_KEYMGMT_GET_PARAMS, GetKeyParams),
          Function(OSSL_FUNC_KEYMGMT_GETTABLE_PARAMS, GettableKeyParams),
          {}};
}

}  // namespace leafsign::provider
