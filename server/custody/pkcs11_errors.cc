#include "server/custody/pkcs11_errors.h"

#include <fmt/core.h>

#include <map>

// Last, because it defines common words as macros.
#include <p11-kit/pkcs11.h>

namespace leafsign {

std::string Pkcs11ErrorName(unsigned long result) {
#define NAMED(code) {code, #code}
  const std::map<CK_RV, const char*> names = {NAMED(CKR_ARGUMENTS_BAD),
                                              NAMED(CKR_ATTRIBUTE_READ_ONLY),
                                              NAMED(CKR_ATTRIBUTE_TYPE_INVALID),
                                              NAMED(CKR_ATTRIBUTE_VALUE_INVALID),
                                              NAMED(CKR_BUFFER_TOO_SMALL),
                                              NAMED(CKR_CRYPTOKI_ALREADY_INITIALIZED),
                                              NAMED(CKR_DATA_INVALID),
                                              NAMED(CKR_DATA_LEN_RANGE),
                                              NAMED(CKR_DEVICE_ERROR),
                                              NAMED(CKR_DEVICE_MEMORY),
                                              NAMED(CKR_DEVICE_REMOVED),
                                              NAMED(CKR_ENCRYPTED_DATA_INVALID),
                                              NAMED(CKR_ENCRYPTED_DATA_LEN_RANGE),
                                              NAMED(CKR_FUNCTION_FAILED),
                                              NAMED(CKR_FUNCTION_NOT_SUPPORTED),
                                              NAMED(CKR_GENERAL_ERROR),
                                              NAMED(CKR_HOST_MEMORY),
                                              NAMED(CKR_KEY_FUNCTION_NOT_PERMITTED),
                                              NAMED(CKR_KEY_HANDLE_INVALID),
                                              NAMED(CKR_KEY_SIZE_RANGE),
                                              NAMED(CKR_KEY_TYPE_INCONSISTENT),
                                              NAMED(CKR_MECHANISM_INVALID),
                                              NAMED(CKR_MECHANISM_PARAM_INVALID),
                                              NAMED(CKR_PIN_EXPIRED),
                                              NAMED(CKR_PIN_INCORRECT),
                                              NAMED(CKR_PIN_INVALID),
                                              NAMED(CKR_PIN_LEN_RANGE),
                                              NAMED(CKR_PIN_LOCKED),
                                              NAMED(CKR_SESSION_CLOSED),
                                              NAMED(CKR_SESSION_COUNT),
                                              NAMED(CKR_SESSION_HANDLE_INVALID),
                                              NAMED(CKR_SESSION_READ_ONLY),
                                              NAMED(CKR_SLOT_ID_INVALID),
                                              NAMED(CKR_TEMPLATE_INCOMPLETE),
                                              NAMED(CKR_TEMPLATE_INCONSISTENT),
                                              NAMED(CKR_TOKEN_NOT_PRESENT),
                                              NAMED(CKR_TOKEN_NOT_RECOGNIZED),
                                              NAMED(CKR_TOKEN_WRITE_PROTECTED),
                                              NAMED(CKR_USER_NOT_LOGGED_IN),
                                              NAMED(CKR_USER_PIN_NOT_INITIALIZED)};
#undef NAMED
  return names.contains(result) ? names.at(result) : fmt::format("error {:#x}", result);
}

}  // namespace leafsign
