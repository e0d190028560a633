// A master key that stays inside a PKCS#11 token.
#include <dlfcn.h>

#include "server/custody/secret_file.h"
#include "server/custody/wrapper.h"

// Last, because it defines common words as macros.
#include <p11-kit/pkcs11.h>

namespace leafsign {
namespace {

Status Checked(CK_RV result, std::string_view action) {
  if (result == CKR_OK) {
    return absl::OkStatus();
  }
  return Error(
      Code::kFailedPrecondition, "the PKCS#11 token cannot {}: {}", action,
      result == CKR_PIN_INCORRECT ? "the PIN is wrong" : fmt::format("error {:#x}", result));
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

  Status LogIn(Secret& pin) {
    RETURN_IF_ERROR(Load());
    ASSIGN_OR_RETURN(const CK_SLOT_ID slot, FindSlot());
    RETURN_IF_ERROR(Checked(
        api_->C_OpenSession(slot, CKF_SERIAL_SESSION | CKF_RW_SESSION, nullptr, nullptr, &session_),
        "open a session"));
    return Checked(api_->C_Login(session_, CKU_USER, pin.data(), pin.size()), "log in");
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
    std::array attributes = {Label(),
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
  StatusOr<Secret> Gcm(Direction direction, std::string& nonce, ByteView input) {
    ASSIGN_OR_RETURN(const CK_OBJECT_HANDLE handle, FindKey());
    CK_GCM_PARAMS parameters = {
        reinterpret_cast<uint8_t*>(nonce.data()), nonce.size(), 8 * nonce.size(), nullptr, 0, 128};
    CK_MECHANISM gcm = {CKM_AES_GCM, &parameters, sizeof parameters};
    const bool encrypt = direction == Direction::kEncrypt;
    RETURN_IF_ERROR(
        Checked((encrypt ? api_->C_EncryptInit : api_->C_DecryptInit)(session_, &gcm, handle),
                "use the master key for AES-GCM"));
    Secret output(Secret::kLargest);
    CK_ULONG size = output.size();
    const CK_RV result = (encrypt ? api_->C_Encrypt : api_->C_Decrypt)(
        session_, const_cast<uint8_t*>(input.data()), input.size(), output.data(), &size);
    if (result != CKR_OK) {
      return Error(Code::kDataLoss, "AES-GCM in the PKCS#11 token failed with error {:#x}", result);
    }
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

  StatusOr<CK_SLOT_ID> FindSlot() {
    CK_ULONG size = 0;
    RETURN_IF_ERROR(Checked(api_->C_GetSlotList(CK_TRUE, nullptr, &size), "list its slots"));
    std::vector<CK_SLOT_ID> slots(size);
    RETURN_IF_ERROR(Checked(api_->C_GetSlotList(CK_TRUE, slots.data(), &size), "list its slots"));
    for (const CK_SLOT_ID slot : slots) {
      CK_TOKEN_INFO token = {};
      std::string padded = key_.token_label;
      padded.resize(std::max(padded.size(), sizeof token.label), ' ');
      if (api_->C_GetTokenInfo(slot, &token) == CKR_OK && AsString(token.label) == padded) {
        return slot;
      }
    }
    return Error(Code::kFailedPrecondition, "no PKCS#11 token has the label {}",
                 Quoted(key_.token_label));
  }

  TokenKey key_;
  CK_FUNCTION_LIST* api_ = nullptr;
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
    constexpr size_t kGcmNonceSize = 12;
    std::string nonce = RandomString(kGcmNonceSize);  // Some tokens overwrite it with their own.
    ASSIGN_OR_RETURN(const Secret output, Gcm(Session::Direction::kEncrypt, nonce, secret.view()));
    wrapped.set_salt(nonce);
    wrapped.set_ciphertext(AsString(output.view()));
    // A wrapping that the token cannot undo would lose every key.
    return Unwrap(wrapped).status();
  }

  StatusOr<Secret> Unwrap(const stored::WrappedStoreKey& wrapped) override {
    std::string nonce = wrapped.salt();
    return Gcm(Session::Direction::kDecrypt, nonce, AsBytes(wrapped.ciphertext()));
  }

 private:
  StatusOr<Secret> Gcm(Session::Direction direction, std::string& nonce, ByteView input) {
    Session session(key_);
    RETURN_IF_ERROR(session.LogIn(pin_));
    return session.Gcm(direction, nonce, input);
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
