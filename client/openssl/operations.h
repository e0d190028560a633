// What the provider offers to OpenSSL. provider-keymgmt(7) and its sibling pages define each.
#pragma once

#include "client/openssl/glue.h"
#include "client/openssl/key_types.h"

namespace leafsign::provider {

Functions KeyManagement(const KeyType& type);
Functions Signature();

// Of SubjectPublicKeyInfo. OpenSSL takes off the PEM armour itself.
Functions DerDecoder(const KeyType& type);
Functions DerEncoder();
Functions PemEncoder();
Functions TextEncoder();
// Only explains why there is none.
Functions PrivateKeyEncoder();

// For "leafsign:NAME".
Functions KeyLoader();

// Gives the TLS signature schemes to the callback, one at a time.
int GetCapabilities(void* host, const char* capability, OSSL_CALLBACK* callback, void* argument);

}  // namespace leafsign::provider
