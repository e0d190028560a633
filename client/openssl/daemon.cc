#include "client/openssl/daemon.h"

#include "api/limits.h"
#include "client/client.h"
#include "client/openssl/connections.h"

namespace leafsign::provider {

StatusOr<PublicKey> FetchPublicKey(const Host& host, RemoteKey& key) {
  RETURN_IF_ERROR(CheckKeyName(key.name));
  ASSIGN_OR_RETURN(const ClientLease lease, LeaseClient(host));
  ASSIGN_OR_RETURN(const v1::GetKeyResponse response, lease.client->GetKey(key.name, key.version));
  if (response.key().rapid_effort() > 0) {
    return Error(
        Code::kInvalidArgument,
        "the key {} is rapid, and these formats have no place for its counter; use another",
        Quoted(key.name));
  }
  if (key.version == 0) {
    key.version = response.key().version();
  }
  for (const v1::KeyVersion& version : response.key().versions()) {
    if (version.version() == key.version && !version.public_key().empty()) {
      return PublicKey::FromDer(AsBytes(version.public_key()));
    }
  }
  return Error(Code::kNotFound, "the key {} has no version {}; see `leafsign key show`",
               Quoted(key.name), key.version);
}

StatusOr<Bytes> SignInDaemon(const Host& host, const RemoteKey& key, ByteView context,
                             ByteView message) {
  v1::SignRequest request;
  request.set_key(key.name);
  request.set_key_version(key.version);
  request.set_context(AsString(context));
  ASSIGN_OR_RETURN(const ClientLease lease, LeaseClient(host));
  const auto sign = [&] {
    if (message.size() > kLargestMessage) {
      return lease.client->SignStream(request, [&](const ChunkSink& sink) {
        return sink({reinterpret_cast<const char*>(message.data()), message.size()});
      });
    }
    request.set_message(AsString(message));
    return lease.client->Sign(request);
  };
  ASSIGN_OR_RETURN(const v1::SignResponse response, sign());
  // To fail now would waste the leaf.
  if (const Status saved = lease.client->receipts().Save(); !saved.ok()) {
    Warn(MessageOf(saved));
  }
  return Copy(AsBytes(response.signature()));
}

}  // namespace leafsign::provider
