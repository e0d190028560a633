// A TPM has no compare-and-swap, but it has exclusive audit sessions: a command in one fails if any
// other command has run since the session's last. That serves as a lock for the whole host, which
// containers share too, and which a process that stalls cannot outlive.
#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>
#include <tss2/tss2_esys.h>
#include <tss2/tss2_rc.h>
#include <tss2/tss2_tctildr.h>

#include "server/state/anchor/anchor.h"

namespace leafsign {
namespace {

// The range that the TCG's registry leaves to the TPM's owner.
constexpr uint32_t kFirstOwnerIndex = 0x01800000;
constexpr uint32_t kOwnerIndices = 0x00400000;
constexpr int kMostInterruptions = 20;

template <class T>
using Answer = std::unique_ptr<T, decltype([](T* answer) { Esys_Free(answer); })>;

// A connection, and the store's index. A failure leaves tpm2-tss in no state to go on, so each
// call of the anchor has its own.
class Index {
 public:
  Index(const std::string& tcti, const Keyring& store_key)
      : name_(tcti),
        store_key_(store_key),
        handle_(kFirstOwnerIndex +
                FromBigEndian(AsBytes(store_key.id()).first(4)) % kOwnerIndices) {}
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;

  ~Index() {
    if (session_ != ESYS_TR_NONE) {
      Esys_FlushContext(context_, session_);
    }
    if (context_ != nullptr) {
      Esys_Finalize(&context_);
    }
    if (tcti_ != nullptr) {
      Tss2_TctiLdr_Finalize(&tcti_);
    }
  }

  // Defines the index if it is missing, with a password that only the store key gives.
  Status Open() {
    RETURN_IF_ERROR(Check("reach", Tss2_TctiLdr_Initialize(name_.c_str(), &tcti_)));
    RETURN_IF_ERROR(Check("reach", Esys_Initialize(&context_, tcti_, nullptr)));
    const Secret derived = store_key_.Derive("tpm");
    TPM2B_AUTH password = {.size = static_cast<uint16_t>(derived.size()), .buffer = {}};
    std::ranges::copy(derived.view(), password.buffer);
    const absl::Cleanup wipe = [&] { explicit_bzero(&password, sizeof password); };
    TSS2_RC result =
        Esys_TR_FromTPMPublic(context_, handle_, ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE, &index_);
    if ((result & ~TPM2_RC_N_MASK) == TPM2_RC_HANDLE) {
      TPM2B_NV_PUBLIC layout = {};
      layout.nvPublic.nvIndex = handle_;
      layout.nvPublic.nameAlg = TPM2_ALG_SHA256;
      layout.nvPublic.attributes = TPMA_NV_AUTHREAD | TPMA_NV_AUTHWRITE | TPMA_NV_NO_DA;
      layout.nvPublic.dataSize = kPaddedSize;
      result = Esys_NV_DefineSpace(context_, ESYS_TR_RH_OWNER, ESYS_TR_PASSWORD, ESYS_TR_NONE,
                                   ESYS_TR_NONE, &password, &layout, &index_);
    }
    RETURN_IF_ERROR(Check("find or define", result));
    RETURN_IF_ERROR(Check("open", Esys_TR_SetAuth(context_, index_, &password)));
    const TPMT_SYM_DEF no_cipher = {.algorithm = TPM2_ALG_NULL, .keyBits = {}, .mode = {}};
    return Check("open", Esys_StartAuthSession(context_, ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE,
                                               ESYS_TR_NONE, ESYS_TR_NONE, nullptr, TPM2_SE_HMAC,
                                               &no_cipher, TPM2_ALG_SHA256, &session_));
  }

  // The session is exclusive from its first command on.
  StatusOr<std::string> Read() {
    RETURN_IF_ERROR(Audit(0));
    TPM2B_NV_PUBLIC* layout = nullptr;
    RETURN_IF_ERROR(Check("read", Esys_NV_ReadPublic(context_, index_, session_, ESYS_TR_NONE,
                                                     ESYS_TR_NONE, &layout, nullptr)));
    if ((Answer<TPM2B_NV_PUBLIC>(layout)->nvPublic.attributes & TPMA_NV_WRITTEN) == 0) {
      return "";
    }
    TPM2B_MAX_NV_BUFFER* data = nullptr;
    RETURN_IF_ERROR(Audit(TPMA_SESSION_AUDITEXCLUSIVE));
    RETURN_IF_ERROR(Check("read", Esys_NV_Read(context_, index_, index_, session_, ESYS_TR_NONE,
                                               ESYS_TR_NONE, kPaddedSize, 0, &data)));
    const Answer<TPM2B_MAX_NV_BUFFER> answer(data);
    return Unpadded(AsString(ByteView(answer->buffer, kPaddedSize)));
  }

  // Only after Read.
  Status Write(const std::string& record) {
    TPM2B_MAX_NV_BUFFER data = {.size = kPaddedSize, .buffer = {}};
    std::ranges::copy(Padded(record), data.buffer);
    RETURN_IF_ERROR(Audit(TPMA_SESSION_AUDITEXCLUSIVE));
    return Check("write", Esys_NV_Write(context_, index_, index_, session_, ESYS_TR_NONE,
                                        ESYS_TR_NONE, &data, 0));
  }

 private:
  Status Audit(TPMA_SESSION more) {
    const TPMA_SESSION attributes = TPMA_SESSION_CONTINUESESSION | TPMA_SESSION_AUDIT | more;
    return Check("open", Esys_TRSess_SetAttributes(context_, session_, attributes, 0xFF));
  }

  // kCancelled if another command has come in between.
  Status Check(std::string_view action, TSS2_RC result) const {
    return result == TSS2_RC_SUCCESS
               ? absl::OkStatus()
               : Error(result == TPM2_RC_EXCLUSIVE ? Code::kCancelled : Code::kUnavailable,
                       "cannot {} the anchor, NV index {:#010x} of the TPM at {}: {}", action,
                       handle_, Quoted(name_), Tss2_RC_Decode(result));
  }

  const std::string& name_;
  const Keyring& store_key_;
  const uint32_t handle_;
  TSS2_TCTI_CONTEXT* tcti_ = nullptr;
  ESYS_CONTEXT* context_ = nullptr;
  ESYS_TR index_ = ESYS_TR_NONE;
  ESYS_TR session_ = ESYS_TR_NONE;
};

class TpmAnchor final : public Anchor {
 public:
  explicit TpmAnchor(std::string tcti) : tcti_(std::move(tcti)) {}

  StatusOr<std::string> Read(const Keyring& store_key) override {
    std::string record;
    RETURN_IF_ERROR(Undisturbed(store_key, [&](Index&, const std::string& present) {
      record = present;
      return absl::OkStatus();
    }));
    return record;
  }

  Status Swap(const Keyring& store_key, const std::string& expected,
              const std::string& record) override {
    return Undisturbed(store_key, [&](Index& index, const std::string& present) {
      return present == expected ? index.Write(record) : absl::AbortedError("");
    });
  }

  std::string WhyEmpty() const override {
    return "this TPM has no record of it, as after a move, an upgrade or a change of --anchor";
  }

  // Chips are rated from about 100,000 writes.
  absl::Duration reservation_life() const override { return absl::Hours(24); }

 private:
  // Reads the record and gives it to `use`, with no other command to the TPM in between.
  Status Undisturbed(const Keyring& store_key,
                     const std::function<Status(Index&, const std::string&)>& use) const {
    Status status;
    for (int attempt = 0; attempt < kMostInterruptions; ++attempt) {
      absl::SleepFor(absl::Milliseconds(attempt * attempt));
      Index index(tcti_, store_key);
      RETURN_IF_ERROR(index.Open());
      const StatusOr<std::string> present = index.Read();
      status = present.ok() ? use(index, *present) : present.status();
      if (!absl::IsCancelled(status)) {
        return status;
      }
    }
    return absl::UnavailableError(status.message());
  }

  const std::string tcti_;
};

}  // namespace

std::shared_ptr<Anchor> MakeTpmAnchor(const std::string& tcti) {
  // tpm2-tss would print expected failures too. NOLINTNEXTLINE(concurrency-mt-unsafe): at start-up.
  setenv("TSS2_LOG", "all+none", /*overwrite=*/0);
  return std::make_shared<TpmAnchor>(tcti);
}

}  // namespace leafsign
