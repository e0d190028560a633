#include "server/rpc/methods.h"

#include "crypto/check.h"

namespace leafsign {

// Each .proto file has one service.
Method& Methods::Insert(const google::protobuf::Message& prototype) {
  const google::protobuf::ServiceDescriptor& service =
      *prototype.GetDescriptor()->file()->service(0);
  for (int number = 0;; ++number) {
    LEAFSIGN_CHECK(number < service.method_count());
    const google::protobuf::MethodDescriptor* method = service.method(number);
    const std::string path = fmt::format("/{}/{}", service.full_name(), method->name());
    if (method->input_type() == prototype.GetDescriptor() && !table_.contains(path)) {
      return table_[path] = {method, &prototype};
    }
  }
}

}  // namespace leafsign
