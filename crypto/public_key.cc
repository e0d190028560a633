#include "crypto/public_key.h"

#include <absl/cleanup/cleanup.h>
#include <openssl/asn1t.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>
#include <array>
#include <optional>

#include "crypto/catalogue.h"
#include "crypto/check.h"
#include "crypto/owned.h"

namespace leafsign {
namespace {

constexpr size_t kLargestEncoding = size_t{64} << 10;

// Parsing libcrypto's own X509_PUBKEY calls the providers' decoders, and ours calls this file.
struct KeyInfo {
  X509_ALGOR* algorithm;
  ASN1_BIT_STRING* bits;
};
// clang-format off
ASN1_SEQUENCE(KeyInfo) = {
    ASN1_SIMPLE(KeyInfo, algorithm, X509_ALGOR),
    ASN1_SIMPLE(KeyInfo, bits, ASN1_BIT_STRING),
} ASN1_SEQUENCE_END(KeyInfo)

void FreeKeyInfo(KeyInfo* info) {
  ASN1_item_free(reinterpret_cast<ASN1_VALUE*>(info), ASN1_ITEM_rptr(KeyInfo));
}
// clang-format on

// While the result lives, libcrypto's new errors are kept from the caller's error queue.
auto ForgetErrors() {
  ERR_set_mark();
  return absl::Cleanup([] { ERR_pop_to_mark(); });
}

// Copies and frees a buffer that libcrypto allocated.
Bytes Adopt(uint8_t* data, long size) {
  LEAFSIGN_CHECK(size >= 0);
  Bytes bytes(data, data + size);
  OPENSSL_free(data);
  return bytes;
}

std::optional<Bytes> DerInPem(ByteView text) {
  const auto quiet = ForgetErrors();
  const Owned<BIO, BIO_free> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  uint8_t* der = nullptr;
  long size = 0;
  if (!input || PEM_bytes_read_bio(&der, &size, nullptr, PEM_STRING_PUBLIC, input.get(), NoPassword,
                                   nullptr) != 1) {
    return std::nullopt;
  }
  return Adopt(der, size);
}

bool HasCode(const Algorithm& algorithm, ByteView raw) {
  return raw.size() >= algorithm.code.size() &&
         std::ranges::equal(raw.first(algorithm.code.size()), algorithm.code);
}

bool IsBareLms(const Algorithm& algorithm) {
  return algorithm.family == Family::kLms && !algorithm.hss;
}

}  // namespace

StatusOr<PublicKey> PublicKey::FromDer(ByteView der) {
  const auto quiet = ForgetErrors();
  const uint8_t* cursor = der.data();
  const Owned<KeyInfo, FreeKeyInfo> info(reinterpret_cast<KeyInfo*>(
      ASN1_item_d2i(nullptr, &cursor, static_cast<long>(der.size()), ASN1_ITEM_rptr(KeyInfo))));
  if (!info) {
    return Error(
        Code::kInvalidArgument,
        "not a public key in PEM or DER; a raw key needs --algorithm, and that algorithm's length");
  }
  std::array<char, 128> oid = {};
  OBJ_obj2txt(oid.data(), oid.size(), info->algorithm->algorithm, /*no_name=*/1);
  const ByteView raw(ASN1_STRING_get0_data(info->bits), ASN1_STRING_length(info->bits));
  ASSIGN_OR_RETURN(PublicKey key, FromOid(oid.data(), raw));
  // A key has one encoding. This refuses parameters, unused bits and trailing bytes.
  if (!std::ranges::equal(key.Der(), der)) {
    return Error(Code::kInvalidArgument, "the {} public key is not strict DER",
                 key.algorithm_->name);
  }
  return key;
}

StatusOr<PublicKey> PublicKey::FromOid(std::string_view oid, ByteView raw) {
  for (const Algorithm& algorithm : AllParameterSets()) {
    const bool prehash_only = !algorithm.prehash_oid.empty() && algorithm.prehash_oid == oid;
    if ((algorithm.oid == oid || prehash_only) && HasCode(algorithm, raw) &&
        !IsBareLms(algorithm)) {
      ASSIGN_OR_RETURN(PublicKey key, PublicKey::FromRaw(algorithm, raw));
      key.prehash_only_ = prehash_only;
      return key;
    }
  }
  return Error(Code::kInvalidArgument,
               "the public key's algorithm or parameter set (OID {}) is not one that "
               "`leafsign algorithms` lists",
               oid);
}

StatusOr<PublicKey> PublicKey::FromRaw(const Algorithm& algorithm, ByteView raw) {
  if (raw.size() != algorithm.public_key_size()) {
    return Error(Code::kInvalidArgument, "a {} public key has {} bytes, but this one has {}",
                 algorithm.name, algorithm.public_key_size(), raw.size());
  }
  if (!HasCode(algorithm, raw)) {
    return Error(Code::kInvalidArgument, "the public key does not start with the code of {}",
                 algorithm.name);
  }
  return PublicKey(algorithm, raw);
}

StatusOr<PublicKey> PublicKey::Parse(ByteView encoded, const Algorithm* algorithm) {
  if (algorithm != nullptr && encoded.size() == algorithm->public_key_size()) {
    return FromRaw(*algorithm, encoded);
  }
  if (encoded.size() > kLargestEncoding) {
    return Error(Code::kInvalidArgument, "the public key is over the limit of 64 KiB");
  }
  ASSIGN_OR_RETURN(PublicKey key, FromDer(DerInPem(encoded).value_or(Copy(encoded))));
  const bool one_level = key.algorithm_->hss && key.algorithm_->layers == 1;
  key.may_be_bare_lms_ = one_level && algorithm == nullptr;
  if (one_level && algorithm != nullptr && IsBareLms(*algorithm)) {
    return FromRaw(*algorithm, ByteView(key.raw_).subspan(4));
  }
  if (algorithm != nullptr && algorithm != key.algorithm_) {
    return Error(Code::kInvalidArgument, "the public key is for {}, not for {}",
                 key.algorithm_->name, algorithm->name);
  }
  return key;
}

// XMSS has code || root || seed, and the others have the root last.
ByteView PublicKey::root() const {
  const ByteView values = ByteView(raw_).subspan(algorithm_->code.size());
  return algorithm_->family == Family::kXmss ? values.first(algorithm_->n)
                                             : values.last(algorithm_->n);
}

ByteView PublicKey::seed() const {
  const ByteView values = ByteView(raw_).subspan(algorithm_->code.size());
  return algorithm_->family == Family::kXmss ? values.last(algorithm_->n)
                                             : values.first(values.size() - algorithm_->n);
}

Bytes PublicKey::Der() const {
  Bytes bits = IsBareLms(*algorithm_) ? ToBigEndian(1, 4) : Bytes();
  Append(bits, raw_);
  const Owned<X509_PUBKEY, X509_PUBKEY_free> info(X509_PUBKEY_new());
  LEAFSIGN_CHECK(info != nullptr);
  X509_PUBKEY_set0_param(info.get(), OBJ_txt2obj(oid().c_str(), /*no_name=*/1), V_ASN1_UNDEF,
                         nullptr, static_cast<uint8_t*>(OPENSSL_memdup(bits.data(), bits.size())),
                         static_cast<int>(bits.size()));
  uint8_t* der = nullptr;
  const int size = i2d_X509_PUBKEY(info.get(), &der);
  return Adopt(der, size);
}

std::string PublicKey::Pem() const {
  const Bytes der = Der();
  const Owned<BIO, BIO_free> output(BIO_new(BIO_s_mem()));
  LEAFSIGN_CHECK(PEM_write_bio(output.get(), PEM_STRING_PUBLIC, "", der.data(),
                               static_cast<long>(der.size())) > 0);
  char* text = nullptr;
  const long size = BIO_get_mem_data(output.get(), &text);
  return {text, text + size};
}

}  // namespace leafsign
