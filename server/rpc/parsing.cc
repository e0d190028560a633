#include "server/rpc/parsing.h"

#include <absl/cleanup/cleanup.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "api/limits.h"

namespace leafsign {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

// In memory, beyond their bytes. A packed number may be one byte long.
constexpr size_t kFieldCost = 64;
constexpr size_t kMessageCost = 128;
constexpr size_t kPackedByteCost = 8;
constexpr size_t kLargestParsed = size_t{32} << 20;

// Adds the cost of one message's fields. False if they are malformed, or once it is too high.
// No request contains its own type, so the recursion is shallow.
bool AddCost(CodedInputStream& input, const Descriptor& type, size_t& cost) {
  for (uint32_t tag = input.ReadTag(); tag != 0; tag = input.ReadTag()) {
    cost += kFieldCost;
    const WireFormatLite::WireType kind = WireFormatLite::GetTagWireType(tag);
    const FieldDescriptor* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    const bool nested = field != nullptr && kind == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    if (cost > kLargestParsed || kind == WireFormatLite::WIRETYPE_START_GROUP) {
      return false;
    }
    if (nested && field->message_type() != nullptr) {
      cost += kMessageCost;
      const CodedInputStream::Limit outer = input.ReadLengthAndPushLimit();
      if (!AddCost(input, *field->message_type(), cost)) {
        return false;
      }
      input.PopLimit(outer);
      continue;
    }
    const int start = input.CurrentPosition();
    if (!WireFormatLite::SkipField(&input, tag)) {
      return false;
    }
    cost +=
        nested && field->is_packable() ? kPackedByteCost * (input.CurrentPosition() - start) : 0;
  }
  return cost <= kLargestParsed && input.ConsumedEntireMessage();
}

}  // namespace

StatusOr<size_t> Parse(grpc::ByteBuffer& bytes, google::protobuf::Message& request) {
  const absl::Cleanup empty = [&] { bytes.Clear(); };
  const Descriptor& type = *request.GetDescriptor();
  size_t cost = bytes.Length();
  grpc::ProtoBufferReader first_pass(&bytes);
  CodedInputStream input(&first_pass);
  grpc::ProtoBufferReader second_pass(&bytes);
  if (AddCost(input, type, cost) && request.ParseFromZeroCopyStream(&second_pass)) {
    return cost;
  }
  return cost > kLargestParsed
             ? Error(Code::kInvalidArgument,
                     "the request has far too many items or fields; a batch has a limit of {}",
                     kLargestBatch)
             : Error(Code::kInvalidArgument, "the request is not a well-formed {}", type.name());
}

Status CheckKnownFields(const google::protobuf::Message& request) {
  const auto& unknown = request.GetReflection()->GetUnknownFields(request);
  if (!unknown.empty()) {
    return Error(Code::kInvalidArgument,
                 "{} has no field {} in this release; upgrade leafsignd, or leave it out",
                 request.GetDescriptor()->name(), unknown.field(0).number());
  }
  return absl::OkStatus();
}

}  // namespace leafsign
