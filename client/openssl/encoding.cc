#include "client/openssl/key.h"
#include "client/openssl/operations.h"

namespace leafsign::provider {
namespace {

constexpr size_t kLongerThanAnyKey = 512;

int IsForPublicKey(void*, int selection) {
  return selection == 0 ||
         (selection & OSSL_KEYMGMT_SELECT_KEYPAIR) == OSSL_KEYMGMT_SELECT_PUBLIC_KEY;
}

// The context is an empty key of the wanted type. Other input is no error: OpenSSL offers it to
// each decoder in turn.
int Decode(void* context, OSSL_CORE_BIO* input, int, OSSL_CALLBACK* callback, void* argument,
           OSSL_PASSPHRASE_CALLBACK*, void*) {
  Key key = *static_cast<const Key*>(context);
  const int read = key.host->Try(Failure::kKey, [&] {
    StatusOr<PublicKey> parsed = PublicKey::FromDer(key.host->ReadUpTo(input, kLongerThanAnyKey));
    if (parsed.ok() && parsed->oid() == key.type->oid) {
      key.public_key = *std::move(parsed);
    }
    return absl::OkStatus();
  });
  return key.public_key ? Deliver(key, callback, argument) : read;
}

std::string DerOf(const Key& key) { return AsString(key.public_key->Der()); }
std::string PemOf(const Key& key) { return key.public_key->Pem(); }

std::string TextOf(const Key& key) {
  constexpr size_t kBytesInLine = 32;
  const std::string raw = AsString(key.public_key->raw());
  std::string text = fmt::format("{} Public-Key:\n", key.public_key->algorithm().name);
  for (size_t offset = 0; offset < raw.size(); offset += kBytesInLine) {
    text += fmt::format("    {}\n", Hex(raw.substr(offset, kBytesInLine)));
  }
  if (key.held) {
    text += fmt::format("Private-Key: leafsign:{}?version={}\n", key.held->name, key.held->version);
  }
  return text;
}

template <std::string (*kFormat)(const Key&)>
int Encode(void* host, OSSL_CORE_BIO* output, const void* object, const OSSL_PARAM*, int,
           OSSL_PASSPHRASE_CALLBACK*, void*) {
  return static_cast<const Host*>(host)->Try(Failure::kKey, [&] {
    const auto* key = static_cast<const Key*>(object);
    if (key == nullptr || !key->public_key) {
      return Error(Code::kInvalidArgument, "there is no key to write");
    }
    return key->host->Write(output, AsBytes(kFormat(*key)));
  });
}

Functions Encoder(OSSL_FUNC_encoder_encode_fn* encode, OSSL_FUNC_encoder_does_selection_fn* suits) {
  return {Function(
              OSSL_FUNC_ENCODER_NEWCTX, +[](void* host) { return host; }),
          Function(
              OSSL_FUNC_ENCODER_FREECTX, +[](void*) {}),
          Function(OSSL_FUNC_ENCODER_DOES_SELECTION, suits),
          Function(OSSL_FUNC_ENCODER_ENCODE, encode),
          {}};
}

}  // namespace

Functions DerDecoder(const KeyType& type) {
  return {Function(OSSL_FUNC_DECODER_NEWCTX, NewKeyOf(type)),
          Function(OSSL_FUNC_DECODER_FREECTX, FreeKey),
          Function(OSSL_FUNC_DECODER_DOES_SELECTION, IsForPublicKey),
          Function(OSSL_FUNC_DECODER_DECODE, Decode),
          {}};
}

Functions DerEncoder() { return Encoder(Encode<DerOf>, IsForPublicKey); }
Functions PemEncoder() { return Encoder(Encode<PemOf>, IsForPublicKey); }

Functions TextEncoder() {
  return Encoder(Encode<TextOf>, [](void*, int selection) -> int {
    return (selection & OSSL_KEYMGMT_SELECT_KEYPAIR) != 0;
  });
}

Functions PrivateKeyEncoder() {
  return Encoder(
      [](void* host, auto...) { return RefusePrivateKey(*static_cast<const Host*>(host)); },
      [](void*, int selection) { return selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY; });
}

}  // namespace leafsign::provider
