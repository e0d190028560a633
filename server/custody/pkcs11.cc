// A master key that stays inside a PKCS#11 token.
#include <dlfcn.h>
#include <sodium.h>

#include "common/pending_file.h"
#include "crypto/wipe.h"
#include "server/custody/pkcs11_errors.h"
#include "server/custody/secret_file.h"
#include "server/custody/wrapper.h"

// Last, because it defines common words as macros.
#include <p11-kit/pkcs11.h>

namespace leafsign {
namespace {

constexpr size_t kBlockSize = 16;
constexpr size_t kGcmNonceSize = 12;

Status Checked(CK_RV result, std::string_view action) {
  return result == CKR_OK ? absl::OkStatus()
                          : Error(Code::kFailedPrecondition, "the PKCS#11 token cannot {}: {}",
                                  action, Pkcs11ErrorName(result));
}

// A digest of one block. CBC encrypts it after the secret, since it has no check of its own.
Secret CheckOf(ByteView secret) {
  Secret check(kBlockSize);
  crypto_generichash(check.data(), check.size(), secret.data(), secret.size(), nullptr, 0);
  WipeStack();
  return check;
}

template <class T>
CK_ATTRIBUTE Attribute(CK_ATTRIBUTE_TYPE kind, T& setting) {
  return {kind, &setting, sizeof setting};
}

// Logged in to one token, for as long as it lives.
class Session {
 public:
  explicit Session(TokenKey key) : key_(std::move(key)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    if (api_ != nullptr) {
      api_->C_Finalize(nullptr);
    }
  }

  // A token locks after a few wrong PINs, and a supervisor restarts a daemon without end. So a PIN
  // that was refused is noted, by 8 bits of its digest, and is not tried again.
  Status LogIn(Secret& pin) {
    RETURN_IF_ERROR(Load());
    ASSIGN_OR_RETURN(const CK_FLAGS flags, FindSlot());
    if ((flags & (CKF_USER_PIN_FINAL_TRY | CKF_USER_PIN_LOCKED)) != 0) {
      return Error(
          Code::kFailedPrecondition,
          "the PKCS#11 token {}, so no PIN was tried; check the PIN, and log in once with "
          "the vendor's tool",
          (flags & CKF_USER_PIN_LOCKED) != 0 ? "is locked" : "would lock at one more wrong PIN");
    }
    const std::string note =
        fmt::format("{} {}\n", Quoted(key_.token_label), CheckOf(pin.view()).data()[0]);
    const StatusOr<File> noted = File::Open(key_.refusal_file, O_RDONLY);
    if (noted.ok() && noted->ReadUpTo(note.size()).value_or("") == note) {
      return Error(Code::kFailedPrecondition,
                   "the PIN is wrong: the PKCS#11 token has refused it before; correct {}, or "
                   "delete {} to try it again",
                   Quoted(key_.pin_file), Quoted(key_.refusal_file));
    }
    RETURN_IF_ERROR(Checked(api_->C_OpenSession(slot_, CKF_SERIAL_SESSION | CKF_RW_SESSION, nullptr,
                                                nullptr, &session_),
                            "open a session"));
    const CK_RV result = api_->C_Login(session_, CKU_USER, pin.data(), pin.size());
    if (result != CKR_PIN_INCORRECT) {
      return Checked(result, "log in");
    }
    if (auto file = PendingFile::Create(key_.refusal_file, S_IRUSR | S_IWUSR); file.ok()) {
      file->Finish(note).IgnoreError();
    }
    return Checked(result, "log in, because the PIN is wrong");
  }

  StatusOr<CK_OBJECT_HANDLE> FindKey() {
    CK_OBJECT_CLASS secret_key = CKO_SECRET_KEY;
    std::array wanted = {Attribute(CKA_CLASS, secret_key), Label()};
    std::array<CK_OBJECT_HANDLE, 2> found{};
    CK_ULONG matches = 0;
    RETURN_IF_ERROR(
        Checked(api_->C_FindObjectsInit(session_, wanted.data(), wanted.size()), "search"));
    RETURN_IF_ERROR(
        Checked(api_->C_FindObjects(session_, found.data(), found.size(), &matches), "search"));
    RETURN_IF_ERROR(Checked(api_->C_FindObjectsFinal(session_), "search"));
    if (matches != 1) {
      return Error(matches == 0 ? Code::kNotFound : Code::kFailedPrecondition,
                   "the PKCS#11 token has {} master key with the label {}",
                   matches == 0 ? "no" : "more than one", Quoted(key_.key_label));
    }
    return found[0];
  }

  Status GenerateKey() {
    CK_BBOOL yes = CK_TRUE;
    CK_BBOOL no = CK_FALSE;
    CK_ULONG size = 32;
    CK_OBJECT_CLASS secret_key = CKO_SECRET_KEY;
    CK_KEY_TYPE aes = CKK_AES;
    std::array attributes = {Label(),
                             Attribute(CKA_CLASS, secret_key),
                             Attribute(CKA_KEY_TYPE, aes),
                             Attribute(CKA_VALUE_LEN, size),
                             Attribute(CKA_TOKEN, yes),
                             Attribute(CKA_PRIVATE, yes),
                             Attribute(CKA_SENSITIVE, yes),
                             Attribute(CKA_EXTRACTABLE, no),
                             Attribute(CKA_ENCRYPT, yes),
                             Attribute(CKA_DECRYPT, yes)};
    CK_MECHANISM generate = {CKM_AES_KEY_GEN, nullptr, 0};
    CK_OBJECT_HANDLE handle = 0;
    return Checked(
        api_->C_GenerateKey(session_, &generate, attributes.data(), attributes.size(), &handle),
        "generate a key");
  }

  enum class Direction : uint8_t { kEncrypt, kDecrypt };
  // Some tokens overwrite the IV with their own.
  StatusOr<Secret> Crypt(Direction direction, stored::WrappedStoreKey& wrapped, ByteView input) {
    ASSIGN_OR_RETURN(const CK_OBJECT_HANDLE handle, FindKey());
    std::string& iv = *wrapped.mutable_salt();
    CK_GCM_PARAMS gcm = {
        reinterpret_cast<uint8_t*>(iv.data()), iv.size(), 8 * iv.size(), nullptr, 0, 128};
    CK_MECHANISM cipher = wrapped.cbc() ? CK_MECHANISM{CKM_AES_CBC, iv.data(), iv.size()}
                                        : CK_MECHANISM{CKM_AES_GCM, &gcm, sizeof gcm};
    const bool encrypt = direction == Direction::kEncrypt;
    const std::string action = fmt::format("{} with AES-{}", encrypt ? "encrypt" : "decrypt",
                                           wrapped.cbc() ? "CBC" : "GCM");
    RETURN_IF_ERROR(Checked(
        (encrypt ? api_->C_EncryptInit : api_->C_DecryptInit)(session_, &cipher, handle), action));
    Secret output(Secret::kLargest);
    CK_ULONG size = output.size();
    const CK_RV result = (encrypt ? api_->C_Encrypt : api_->C_Decrypt)(
        session_, const_cast<uint8_t*>(input.data()), input.size(), output.data(), &size);
    if (result == CKR_ENCRYPTED_DATA_INVALID) {
      return absl::DataLossError("");
    }
    // Tokens differ in what they say of a tag that does not match.
    RETURN_IF_ERROR(Checked(
        result, encrypt || wrapped.cbc() ? action : action + ", perhaps for a wrong master key"));
    output.Shrink(size);
    return output;
  }

 private:
  CK_ATTRIBUTE Label() { return {CKA_LABEL, key_.key_label.data(), key_.key_label.size()}; }

  // The module stays loaded: many leave threads or exit handlers behind.
  Status Load() {
    void* library = dlopen(key_.module.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? dlsym(library, "C_GetFunctionList") : nullptr;
    if (entry == nullptr) {
      return Error(Code::kFailedPrecondition, "cannot load the PKCS#11 module: {}", dlerror());
    }
    CK_FUNCTION_LIST* api = nullptr;
    RETURN_IF_ERROR(
        Checked(reinterpret_cast<CK_C_GetFunctionList>(entry)(&api), "list its functions"));
    RETURN_IF_ERROR(Checked(api->C_Initialize(nullptr), "start"));
    api_ = api;
    return absl::OkStatus();
  }

  // Returns its token's flags.
  StatusOr<CK_FLAGS> FindSlot() {
    CK_ULONG size = 0;
    RETURN_IF_ERROR(Checked(api_->C_GetSlotList(CK_TRUE, nullptr, &size), "list its slots"));
    std::vector<CK_SLOT_ID> slots(size);
    RETURN_IF_ERROR(Checked(api_->C_GetSlotList(CK_TRUE, slots.data(), &size), "list its slots"));
    for (const CK_SLOT_ID slot : slots) {
      CK_TOKEN_INFO token = {};
      std::string padded = key_.token_label;
      padded.resize(std::max(padded.size(), sizeof token.label), ' ');
      if (api_->C_GetTokenInfo(slot, &token) == CKR_OK && AsString(token.label) == padded) {
        slot_ = slot;
        return token.flags;
      }
    }
    return Error(Code::kFailedPrecondition, "no PKCS#11 token has the label {}",
                 Quoted(key_.token_label));
  }

  TokenKey key_;
  CK_FUNCTION_LIST* api_ = nullptr;
  CK_SLOT_ID slot_ = 0;
  CK_SESSION_HANDLE session_ = 0;
};

// Each use has a session of its own, since a module can be started only once at a time, and the old
// and the new master key may share one.
class Token final : public Wrapper {
 public:
  Token(TokenKey key, Secret pin) : key_(std::move(key)), pin_(std::move(pin)) {}

  Status CreateIfAbsent() {
    Session session(key_);
    RETURN_IF_ERROR(session.LogIn(pin_));
    const Status found = session.FindKey().status();
    return absl::IsNotFound(found) ? session.GenerateKey() : found;
  }

  Status Wrap(const Secret& secret, stored::WrappedStoreKey& wrapped) override {
    RETURN_IF_ERROR(Encrypt(secret, wrapped));
    // A wrapping that the token cannot undo would lose every key.
    return Unwrap(wrapped).status();
  }

  StatusOr<Secret> Unwrap(const stored::WrappedStoreKey& wrapped) override {
    Session session(key_);
    RETURN_IF_ERROR(session.LogIn(pin_));
    stored::WrappedStoreKey copy = wrapped;
    ASSIGN_OR_RETURN(Secret secret, session.Crypt(Session::Direction::kDecrypt, copy,
                                                  AsBytes(wrapped.ciphertext())));
    if (!wrapped.cbc()) {
      return secret;
    }
    const size_t size = secret.size() - std::min(secret.size(), kBlockSize);
    if (sodium_memcmp(CheckOf(secret.view().first(size)).data(), secret.data() + size,
                      kBlockSize) != 0) {
      return absl::DataLossError("");
    }
    secret.Shrink(size);
    return secret;
  }

 private:
  // CBC comes first: some tokens lack GCM, and those in FIPS mode each choose its IV their own way.
  Status Encrypt(const Secret& secret, stored::WrappedStoreKey& wrapped) {
    Session session(key_);
    RETURN_IF_ERROR(session.LogIn(pin_));
    const auto attempt = [&](bool cbc, const Secret& input) -> Status {
      wrapped.set_cbc(cbc);
      wrapped.set_salt(RandomString(cbc ? kBlockSize : kGcmNonceSize));
      ASSIGN_OR_RETURN(const Secret output,
                       session.Crypt(Session::Direction::kEncrypt, wrapped, input.view()));
      wrapped.set_ciphertext(AsString(output.view()));
      return absl::OkStatus();
    };
    Secret checked(secret.size() + kBlockSize);
    std::ranges::copy(CheckOf(secret.view()).view(),
                      std::ranges::copy(secret.view(), checked.data()).out);
    const Status with_cbc = attempt(/*cbc=*/true, checked);
    return with_cbc.ok() || attempt(/*cbc=*/false, secret).ok() ? absl::OkStatus() : with_cbc;
  }

  TokenKey key_;
  Secret pin_;
};

}  // namespace

StatusOr<std::unique_ptr<Wrapper>> OpenToken(const TokenKey& key, bool may_create) {
  ASSIGN_OR_RETURN(Secret pin, ReadSecretFile(key.pin_file, "PKCS#11 PIN file"));
  auto token = std::make_unique<Token>(key, std::move(pin));
  RETURN_IF_ERROR(may_create ? token->CreateIfAbsent() : absl::OkStatus());
  return token;
}

}  // namespace leafsign
