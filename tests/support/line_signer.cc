// A program with one long-lived client. It signs each line of its input with the key "k", and
// prints the version that signed, or the error. Usage: line_signer SERVERS [CA TOKEN [CERTIFICATE
// KEY]]
#include <iostream>

#include "client/client.h"

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(5);
  const auto client = leafsign::Client::Connect({.server = words[0],
                                                 .server_ca = words[1],
                                                 .client_cert = words[3],
                                                 .client_key = words[4],
                                                 .token_file = words[2]});
  if (!client.ok()) {
    std::cerr << client.status() << "\n";
    return 2;
  }
  for (std::string line; std::getline(std::cin, line);) {
    leafsign::v1::SignRequest request;
    request.set_key("k");
    request.set_message(line);
    const auto response = (*client)->Sign(request);
    std::cout << (response.ok() ? fmt::format("version {}", response->key_version())
                                : leafsign::MessageOf(response.status()))
              << "\n"
              << std::flush;
  }
}
