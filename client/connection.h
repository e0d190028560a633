// The servers that a client was given, and how a call is retried and turns from one to the next.
#pragma once

#include <span>

#include "client/server.h"

namespace leafsign {

// Whether a call may be made again when its answer did not come.
enum class Repeat : uint8_t { kNever, kSafely };

class Connection {
 public:
  using Servers = std::span<Server* const>;

  static StatusOr<std::unique_ptr<Connection>> Open(const ClientOptions& options);

  const ClientOptions& options() const { return options_; }
  Servers servers() const { return servers_; }

  // Whether another attempt, perhaps at another server, might not end like this.
  bool MayPass(const Status& failure) const;

  // These call attempt(server), which returns a Status or a StatusOr, until that is final.
  template <class Attempt>
  auto AtAny(const Attempt& attempt) {
    return Run(servers_, preferred_, Repeat::kSafely, attempt);
  }
  template <class Attempt>
  auto AtOneOf(Servers choices, Repeat repeat, const Attempt& attempt) const {
    std::atomic<size_t> preferred = 0;
    return Run(choices, preferred, repeat, attempt);
  }
  template <class Attempt>
  auto AtFirst(Repeat repeat, const Attempt& attempt) const {
    return AtOneOf(servers().first(1), repeat, attempt);
  }

 private:
  explicit Connection(ClientOptions options)
      : options_(std::move(options)), token_(options_.token_file) {}
  Status AwaitAny();

  template <class Attempt, class Result = std::invoke_result_t<Attempt, Server&>>
  Result Run(Servers choices, std::atomic<size_t>& preferred, Repeat repeat,
             const Attempt& attempt) const {
    if constexpr (std::is_same_v<Result, Status>) {
      return Retry(choices, preferred, repeat, attempt);
    } else {
      Result result;
      RETURN_IF_ERROR(Retry(choices, preferred, repeat,
                            [&](Server& server) { return (result = attempt(server)).status(); }));
      return result;
    }
  }
  Status Retry(Servers choices, std::atomic<size_t>& preferred, Repeat repeat,
               const std::function<Status(Server&)>& attempt) const;

  const ClientOptions options_;
  TokenFile token_;
  std::vector<std::unique_ptr<Server>> owned_;
  std::vector<Server*> servers_;
  std::atomic<size_t> preferred_ = 0;
};

}  // namespace leafsign
