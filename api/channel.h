// The way to one server, through its restarts and moves and the renewal of a client certificate.
#pragma once

#include <absl/time/clock.h>
#include <grpcpp/channel.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "api/endpoint.h"
#include "api/tls.h"
#include "common/file_watch.h"

namespace leafsign {

struct ChannelOptions {
  Endpoint endpoint;
  std::optional<TlsFiles> tls;
  absl::Duration connect_timeout;
};

// A channel that notices a silent peer, leaves retrying to its user, and goes through a proxy only
// if the variable grpc_proxy names one.
StatusOr<std::shared_ptr<grpc::Channel>> NewChannel(const ChannelOptions& options);

// After a failure, gRPC's channel is slow to return: it connects only while a call polls it, looks
// its name up at most every 30 s, and backs off for minutes if that fails. A new channel does all
// of this at once, so this makes one. Safe to call from several threads.
template <class Stubs>
class RenewingChannel {
 public:
  struct Link {
    explicit Link(std::shared_ptr<grpc::Channel> made) : channel(std::move(made)), stubs(channel) {}

    std::shared_ptr<grpc::Channel> channel;
    Stubs stubs;
    std::atomic<bool> failed = false;  // For its user to set, when a call got no answer.
    absl::Time made_at = absl::Now();
  };

  explicit RenewingChannel(ChannelOptions options)
      : options_(std::move(options)),
        certificate_(options_.tls.value_or(TlsFiles()).certificate),
        private_key_(options_.tls.value_or(TlsFiles()).private_key) {}

  // It must have succeeded once before `link` is called.
  Status Renew() {
    ASSIGN_OR_RETURN(std::shared_ptr<grpc::Channel> channel, NewChannel(options_));
    link_ = std::make_shared<Link>(std::move(channel));
    return absl::OkStatus();
  }

  std::shared_ptr<Link> link() {
    constexpr absl::Duration kShortestLife = absl::Milliseconds(100);
    const std::lock_guard lock(mutex_);
    // A connection keeps the certificate that opened it.
    const bool new_certificate = certificate_.Changed();
    if (private_key_.Changed() || new_certificate ||
        (link_->failed && absl::Now() - link_->made_at > kShortestLife &&
         link_->channel->GetState(/*try_to_connect=*/false) != GRPC_CHANNEL_CONNECTING)) {
      Renew().IgnoreError();  // While the TLS files are half replaced, the old channel serves.
    }
    return link_;
  }

 private:
  const ChannelOptions options_;
  std::mutex mutex_;
  FileWatch certificate_;
  FileWatch private_key_;
  std::shared_ptr<Link> link_;
};

}  // namespace leafsign
