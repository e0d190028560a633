// Protobuf aborts when a process registers a .proto file twice, and openssl.cnf can load the
// provider into a program that has leafsign's messages already, such as leafsignd. The provider
// needs no reflection, so within this module the registration does nothing.
#include <google/protobuf/generated_message_reflection.h>

google::protobuf::internal::AddDescriptorsRunner::AddDescriptorsRunner(const DescriptorTable*) {}
