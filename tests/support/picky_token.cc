// SoftHSM, with the ways of other tokens. PICKY_TOKEN holds any of the words that `Has` is asked
// for, and each login adds a line to the file "logins".
#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <string_view>

// Last, because it defines common words as macros.
#include <p11-kit/pkcs11.h>

namespace {

CK_FUNCTION_LIST* real = nullptr;

bool Has(std::string_view way) {
  const char* ways = secure_getenv("PICKY_TOKEN");
  return ways != nullptr && std::string_view(ways).find(way) != std::string_view::npos;
}

bool Lacks(CK_MECHANISM_TYPE kind) {
  return (kind == CKM_AES_GCM && Has("no-gcm")) || (kind == CKM_AES_CBC && Has("no-cbc"));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the standard's name.
extern "C" __attribute__((visibility("default"))) CK_RV C_GetFunctionList(CK_FUNCTION_LIST** list) {
  void* library = dlopen("/usr/lib/softhsm/libsofthsm2.so", RTLD_NOW);
  reinterpret_cast<CK_C_GetFunctionList>(dlsym(library, "C_GetFunctionList"))(&real);
  static CK_FUNCTION_LIST picky;
  picky = *real;
  picky.C_GetTokenInfo = [](CK_SLOT_ID slot, CK_TOKEN_INFO* token) {
    const CK_RV result = real->C_GetTokenInfo(slot, token);
    token->flags |= Has("final-try") ? CKF_USER_PIN_FINAL_TRY : 0;
    return result;
  };
  picky.C_Login = [](CK_SESSION_HANDLE session, CK_USER_TYPE user, CK_BYTE* pin, CK_ULONG size) {
    std::ofstream("logins", std::ios::app) << "login\n";
    return real->C_Login(session, user, pin, size);
  };
  picky.C_EncryptInit = [](CK_SESSION_HANDLE session, CK_MECHANISM* cipher, CK_OBJECT_HANDLE key) {
    if (cipher->mechanism == CKM_AES_GCM && Has("own-iv")) {
      return CKR_MECHANISM_PARAM_INVALID;
    }
    return Lacks(cipher->mechanism) ? CKR_MECHANISM_INVALID
                                    : real->C_EncryptInit(session, cipher, key);
  };
  picky.C_Decrypt = [](CK_SESSION_HANDLE session, CK_BYTE* input, CK_ULONG size, CK_BYTE* output,
                       CK_ULONG* output_size) {
    return Has("removed") ? CKR_DEVICE_REMOVED
                          : real->C_Decrypt(session, input, size, output, output_size);
  };
  *list = &picky;
  return CKR_OK;
}
