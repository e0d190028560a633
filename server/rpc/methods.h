// The table of all that the daemon serves.
#pragma once

#include <google/protobuf/descriptor.h>

#include "server/rpc/authorized_call.h"

namespace leafsign {

struct Method {
  // Who may call it.
  enum class Access : uint8_t {
    kAnyone,
    kAnyCaller,  // With credentials.
    kByRules,    // As `need` says.
  };

  const google::protobuf::MethodDescriptor* descriptor = nullptr;
  const google::protobuf::Message* prototype = nullptr;  // Of its request.
  Access access = Access::kByRules;
  std::function<Need(const google::protobuf::Message&)> need = {};
  // It must see to it that the call is answered. For a stream of requests, it gets an empty one.
  std::function<void(AuthorizedCall&, const google::protobuf::Message&)> handle = {};
  bool waits = false;  // If so, it gets a thread of its own; otherwise it runs on the event loop.
};

// A method is named by the type of its request; two with the same are added in their service's
// order. `rule` is an Access, a Need, or a function from the request to a Need.
class Methods {
 public:
  // `handle` takes the call and the request, and must not wait.
  template <class Request, class Rule, class Handle>
  Method& AddQuick(Rule rule, Handle handle) {
    Method& method = Insert(Request::default_instance());
    method.handle = [handle](AuthorizedCall& call, const google::protobuf::Message& request) {
      handle(call, static_cast<const Request&>(request));
    };
    if constexpr (std::is_same_v<Rule, Method::Access>) {
      method.access = rule;
    } else if constexpr (std::is_same_v<Rule, Need>) {
      method.need = [rule](const google::protobuf::Message&) { return rule; };
    } else {
      method.need = [rule](const google::protobuf::Message& request) {
        return rule(static_cast<const Request&>(request));
      };
    }
    return method;
  }

  // `work` takes the store, the call and the request. It returns the response, or only a status if
  // it has written a stream of them.
  template <class Request, class Rule, class Work>
  void Add(Rule rule, Work work) {
    AddQuick<Request>(rule, [work](AuthorizedCall& call, const Request& request) {
      call.Answer(work(call.store(), call, request));
    }).waits = true;
  }

  // By its path, "/SERVICE/METHOD".
  using Table = std::map<std::string, Method, std::less<>>;
  const Table& table() const { return table_; }

 private:
  Method& Insert(const google::protobuf::Message& prototype);

  Table table_;
};

}  // namespace leafsign
