// Building and reading the C structures of OpenSSL's provider interface.
#pragma once

#include <openssl/core_dispatch.h>
#include <openssl/params.h>

#include "common/status.h"
#include "crypto/bytes.h"

namespace leafsign::provider {

// A table of functions, which ends in an empty entry.
using Functions = std::vector<OSSL_DISPATCH>;

template <class Signature>
OSSL_DISPATCH Function(int id, Signature* function) {
  return {id, reinterpret_cast<void (*)()>(function)};
}

// `text` must outlive the result, which is only for reading.
inline OSSL_PARAM TextParam(const char* name, const std::string& text) {
  return OSSL_PARAM_construct_utf8_string(name, const_cast<char*>(text.c_str()), 0);
}

// Sets `bytes` if `params` has one of this name.
inline Status ReadBytesParam(const OSSL_PARAM* params, const char* name, Bytes& bytes) {
  if (const OSSL_PARAM* param = OSSL_PARAM_locate_const(params, name)) {
    if (param->data_type != OSSL_PARAM_OCTET_STRING) {
      return Error(Code::kInvalidArgument, "the parameter {} must be an octet string", name);
    }
    bytes = Copy({static_cast<const uint8_t*>(param->data), param->data_size});
  }
  return absl::OkStatus();
}

// Calls set(param, values...) if `request` asks for this name. False if that fails.
template <class Setter, class... Values>
bool Answer(OSSL_PARAM* request, const char* name, Setter set, Values... values) {
  OSSL_PARAM* param = OSSL_PARAM_locate(request, name);
  return param == nullptr || set(param, values...) == 1;
}

// Null if memory runs out.
template <class T>
void* Duplicate(const void* object) {
  try {
    return new T(*static_cast<const T*>(object));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace leafsign::provider
