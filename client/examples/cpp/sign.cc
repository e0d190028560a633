// Signs a message over TLS, and has the daemon verify it.
// Usage: example_sign HOST:PORT CA_FILE TOKEN_FILE KEY MESSAGE
#include <iostream>

#include "client/client.h"

namespace {

absl::Status SignAndVerify(const leafsign::ClientOptions& options, const std::string& key,
                           const std::string& message) {
  // The client sets deadlines, makes request IDs, retries, and sends receipts back.
  ASSIGN_OR_RETURN(const auto client, leafsign::Client::Connect(options));

  leafsign::v1::SignRequest request;
  request.set_key(key);
  request.set_message(message);
  ASSIGN_OR_RETURN(const auto response, client->Sign(request));

  leafsign::v1::VerifyRequest check;
  check.set_key(key);
  check.set_message(message);
  check.set_signature(response.signature());
  ASSIGN_OR_RETURN(const auto verdict, client->Verify(check));

  std::cout << "leaf " << response.leaf_index() << ": " << (verdict.valid() ? "valid" : "INVALID")
            << "\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6) {
    std::cerr << "usage: example_sign HOST:PORT CA_FILE TOKEN_FILE KEY MESSAGE\n";
    return 2;
  }
  const leafsign::ClientOptions options = {.server = argv[1],
                                           .server_ca = argv[2],
                                           .token_file = argv[3],
                                           .receipt_directory = leafsign::ReceiptDirectory()};
  const absl::Status status = SignAndVerify(options, argv[4], argv[5]);
  if (!status.ok()) {
    std::cerr << status << "\n";
  }
  return status.ok() ? 0 : 2;
}
