#include "api/tls.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "common/file.h"
#include "crypto/owned.h"

namespace leafsign {
namespace {

constexpr unsigned kRefreshSeconds = 1;

using Certificate = Owned<X509, X509_free>;

absl::Time ExpiryOf(const Certificate& certificate) {
  tm parts = {};
  return certificate && ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &parts) == 1
             ? absl::FromTM(parts, absl::UTCTimeZone())
             : absl::InfinitePast();
}

template <class T, auto kFree, auto kRead>
StatusOr<Owned<T, kFree>> ReadPem(const std::string& path, std::string_view what) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY | O_NONBLOCK));
  ASSIGN_OR_RETURN(const struct stat facts, file.Stat());
  if (!S_ISREG(facts.st_mode)) {
    return Error(Code::kInvalidArgument, "{} must be a regular file, since it is read repeatedly",
                 Quoted(path));
  }
  const Owned<BIO, BIO_free> input(BIO_new_fd(file.descriptor(), BIO_NOCLOSE));
  Owned<T, kFree> object(kRead(input.get(), nullptr, NoPassword, nullptr));
  if (!object) {
    return Error(Code::kInvalidArgument, "{} is not {} in PEM", Quoted(path), what);
  }
  return object;
}

// gRPC would start with any files, and then fail every handshake without saying why.
Status CheckFiles(const TlsFiles& files) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  const auto read_certificate = ReadPem<X509, X509_free, PEM_read_bio_X509>;
  if (!files.authorities.empty()) {
    RETURN_IF_ERROR(read_certificate(files.authorities, "a certificate").status());
  }
  if (files.certificate.empty() != files.private_key.empty()) {
    return Error(Code::kInvalidArgument, "a TLS certificate and its key must be given together");
  }
  if (files.certificate.empty()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto certificate, read_certificate(files.certificate, "a certificate"));
  ASSIGN_OR_RETURN(const auto key, (ReadPem<EVP_PKEY, EVP_PKEY_free, PEM_read_bio_PrivateKey>(
                                       files.private_key, "an unencrypted private key")));
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return Error(Code::kInvalidArgument, "{} is not the key of the certificate {}",
                 Quoted(files.private_key), Quoted(files.certificate));
  }
  return ExpiryOf(certificate) < absl::Now() ? Expired(files.certificate) : absl::OkStatus();
}

void Watch(const TlsFiles& files, grpc::experimental::TlsCredentialsOptions& options) {
  if (!files.authorities.empty() || !files.certificate.empty()) {
    options.set_certificate_provider(
        std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
            files.private_key, files.certificate, files.authorities, kRefreshSeconds));
  }
  if (!files.authorities.empty()) {
    options.watch_root_certs();
  }
  if (!files.certificate.empty()) {
    options.watch_identity_key_cert_pairs();
  }
}

}  // namespace

StatusOr<std::shared_ptr<grpc::ChannelCredentials>> ClientTls(const TlsFiles& files) {
  RETURN_IF_ERROR(CheckFiles(files));
  grpc::experimental::TlsChannelCredentialsOptions options;
  Watch(files, options);
  return grpc::experimental::TlsCredentials(options);
}

StatusOr<std::shared_ptr<grpc::ServerCredentials>> ServerTls(const TlsFiles& files) {
  RETURN_IF_ERROR(CheckFiles(files));
  grpc::experimental::TlsServerCredentialsOptions options(nullptr);
  Watch(files, options);
  options.set_cert_request_type(files.authorities.empty()
                                    ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                    : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  return grpc::experimental::TlsServerCredentials(options);
}

StatusOr<absl::Time> ExpiryIn(const std::string& path) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  ASSIGN_OR_RETURN(const Certificate certificate,
                   (ReadPem<X509, X509_free, PEM_read_bio_X509>(path, "a certificate")));
  return ExpiryOf(certificate);
}

Status Expired(const std::string& path) {
  return Error(Code::kInvalidArgument, "the certificate {} has expired; renew it", Quoted(path));
}

absl::Time ExpiryOf(std::string_view pem) {
  const Owned<BIO, BIO_free> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  return ExpiryOf(Certificate(PEM_read_bio_X509(input.get(), nullptr, NoPassword, nullptr)));
}

}  // namespace leafsign
