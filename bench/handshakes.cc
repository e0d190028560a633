// Usage: bench_handshakes KEY_URI CHAIN ROOT. Prints, as JSON, the cost of a full TLS 1.3 handshake
// over loopback TCP, or the client's reason for refusing it. bench/run links it to OpenSSL 4.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/store.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <memory>
#include <thread>
#include <vector>

#include "bench/timing.h"
#include "crypto/check.h"

namespace {

constexpr int kClientsUnderLoad = 4;

using Connection = std::unique_ptr<SSL, decltype(&SSL_free)>;

SSL_CTX* NewContext() {
  SSL_CTX* context = SSL_CTX_new(TLS_method());
  LEAFSIGN_CHECK(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1);
  LEAFSIGN_CHECK(SSL_CTX_set1_groups_list(context, "X25519") == 1);
  LEAFSIGN_CHECK(SSL_CTX_set_num_tickets(context, 0) == 1);
  return context;
}

EVP_PKEY* LoadKey(const char* uri) {
  OSSL_STORE_CTX* store = OSSL_STORE_open(uri, nullptr, nullptr, nullptr, nullptr);
  LEAFSIGN_CHECK(store != nullptr);
  const OSSL_STORE_INFO* item = OSSL_STORE_load(store);
  LEAFSIGN_CHECK(item != nullptr);
  OSSL_STORE_close(store);
  return OSSL_STORE_INFO_get0_PKEY(item);
}

Connection Adopt(SSL_CTX* context, int socket) {
  const int on = 1;
  LEAFSIGN_CHECK(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
  Connection connection(SSL_new(context), SSL_free);
  BIO* stream = BIO_new_socket(socket, BIO_CLOSE);
  SSL_set_bio(connection.get(), stream, stream);
  return connection;
}

// Its threads answer each handshake with one byte.
class Server {
 public:
  explicit Server(SSL_CTX* context) {
    socklen_t size = sizeof address_;
    address_.sin_family = AF_INET;
    address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    LEAFSIGN_CHECK(bind(listener_, address(), size) == 0 && listen(listener_, SOMAXCONN) == 0 &&
                   getsockname(listener_, address(), &size) == 0);
    for (int i = 0; i < kClientsUnderLoad; ++i) {
      threads_.emplace_back([this, context] {
        for (int peer = 0; (peer = accept(listener_, nullptr, nullptr)) >= 0;) {
          if (const Connection connection = Adopt(context, peer);
              SSL_accept(connection.get()) == 1) {
            SSL_write(connection.get(), "!", 1);
          }
        }
      });
    }
  }
  ~Server() { shutdown(listener_, SHUT_RDWR); }

  int Dial() {
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    LEAFSIGN_CHECK(connect(client, address(), sizeof address_) == 0);
    return client;
  }

 private:
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address_ = {};
  std::vector<std::jthread> threads_;
};

// The bytes that passed in both directions, or 0 if the handshake failed.
uint64_t Handshake(SSL_CTX* client, Server& server) {
  const Connection connection = Adopt(client, server.Dial());
  char byte = 0;
  if (SSL_connect(connection.get()) != 1 || SSL_read(connection.get(), &byte, 1) != 1) {
    return 0;
  }
  BIO* stream = SSL_get_rbio(connection.get());
  return BIO_number_read(stream) + BIO_number_written(stream);
}

}  // namespace

int main(int argc, char** argv) {
  LEAFSIGN_CHECK(argc == 4 && std::signal(SIGPIPE, SIG_IGN) != SIG_ERR);
  SSL_CTX* serving = NewContext();
  LEAFSIGN_CHECK(SSL_CTX_use_certificate_chain_file(serving, argv[2]) == 1);
  LEAFSIGN_CHECK(SSL_CTX_use_PrivateKey(serving, LoadKey(argv[1])) == 1);
  SSL_CTX* client = NewContext();
  LEAFSIGN_CHECK(SSL_CTX_load_verify_file(client, argv[3]) == 1);
  SSL_CTX_set_verify(client, SSL_VERIFY_PEER, nullptr);
  Server server(serving);

  const uint64_t bytes = Handshake(client, server);
  if (bytes == 0) {
    const char* reason = ERR_reason_error_string(ERR_get_error());
    LEAFSIGN_CHECK(reason != nullptr);
    std::printf(R"({"error": "%s"})", reason);
    return 0;
  }
  std::atomic<int> count = 0;
  const auto repeat = [&] {
    return leafsign::MeanSeconds([&](uint64_t) {
      LEAFSIGN_CHECK(Handshake(client, server) > 0);
      ++count;
    });
  };
  const double start = leafsign::Now();
  {
    std::vector<std::jthread> clients;
    for (int i = 0; i < kClientsUnderLoad; ++i) {
      clients.emplace_back(repeat);
    }
  }
  const double rate = count / (leafsign::Now() - start);
  std::printf(R"({"per_second": %g, "seconds": %g, "bytes": %ju})", rate, repeat(),
              uintmax_t{bytes});
}
