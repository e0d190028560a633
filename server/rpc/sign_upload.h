// A message to sign, while it is streamed in. Each pass that needs no leaf is made meanwhile.
#pragma once

#include <future>

#include "server/operations/signing.h"
#include "server/rpc/spool.h"

namespace leafsign {

class SignUpload {
 public:
  // `request` has passed CheckSignRequest, and must outlive this.
  SignUpload(Store& store, const v1::SignRequest& request, SpoolSpace& space)
      : store_(store), request_(request), spool_(space) {}
  SignUpload(const SignUpload&) = delete;
  SignUpload& operator=(const SignUpload&) = delete;
  ~SignUpload();

  Status Append(std::string_view chunk);

  // Once, after the last chunk. It waits for the passes to catch up. Reading the order's message
  // cannot be abandoned, since a leaf may be spent by then.
  StatusOr<SignOrder> Finish(const std::function<bool()>& abandoned);

  // If the order then fails, this may know better why.
  Status status() const { return spool_.status(); }

 private:
  void BeginPasses(std::launch policy);

  Store& store_;
  const v1::SignRequest& request_;
  Spool spool_;
  // Their destructors wait for threads that read the spool.
  std::future<Bytes> sha256_;
  std::future<std::optional<Randomizer>> randomizer_;
};

}  // namespace leafsign
