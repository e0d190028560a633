// gRPC's own reflection service would give each stream a thread, outside the gate's bounds.
#include <google/protobuf/descriptor.pb.h>

#include <set>

#include "server/rpc/reflection.pb.h"
#include "server/rpc/services.h"

namespace leafsign {
namespace {

using google::protobuf::FileDescriptor;
using grpc::reflection::v1alpha::ServerReflectionRequest;
using grpc::reflection::v1alpha::ServerReflectionResponse;

// The file comes first, and then each that it imports, once.
void AddFile(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
             ServerReflectionResponse::Files& files) {
  if (added.insert(&file).second) {
    google::protobuf::FileDescriptorProto description;
    file.CopyTo(&description);
    files.add_file_descriptor_proto(description.SerializeAsString());
    for (int i = 0; i < file.dependency_count(); ++i) {
      AddFile(*file.dependency(i), added, files);
    }
  }
}

ServerReflectionResponse Reflect(const Methods& methods, const ServerReflectionRequest& request) {
  const google::protobuf::DescriptorPool& pool =
      *google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* file =
      request.has_file_by_filename()
          ? pool.FindFileByName(request.file_by_filename())
          : pool.FindFileContainingSymbol(request.file_containing_symbol());
  ServerReflectionResponse response;
  if (file != nullptr) {
    std::set<const FileDescriptor*> added;
    AddFile(*file, added, *response.mutable_file_descriptor_response());
  } else if (request.has_list_services()) {
    for (const auto& [path, method] : methods.table()) {
      if (method.descriptor->index() == 0) {
        response.mutable_list_services_response()->add_service()->set_name(
            method.descriptor->service()->full_name());
      }
    }
  } else if (const auto* type =
                 pool.FindMessageTypeByName(request.all_extension_numbers_of_type())) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(type->full_name());
  } else {
    response.mutable_error_response()->set_error_code(static_cast<int>(Code::kNotFound));
    response.mutable_error_response()->set_error_message("there is no such file or symbol");
  }
  return response;
}

}  // namespace

void AddReflection(Methods& methods) {
  methods.Add<ServerReflectionRequest>(
      Method::Access::kAnyCaller,
      [&methods](Store&, const AuthorizedCall& call, ServerReflectionRequest request) -> Status {
        while (true) {
          ASSIGN_OR_RETURN(const bool more, call.Read(request));
          if (!more) {
            return absl::OkStatus();
          }
          RETURN_IF_ERROR(call.Write(Reflect(methods, request)));
        }
      });
}

}  // namespace leafsign
