# The C verifier is built for one scheme at a time. Here each build gets names of its own, so that
# one program can hold them all.
file(GLOB verifier_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/verifier/*.c)
add_library(c_verifiers INTERFACE)

function(add_c_verifier name scheme)
  add_library(${name} STATIC ${verifier_sources} entry.c)
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${name} PRIVATE -pedantic -Wconversion)
  target_compile_definitions(${name} PRIVATE LEAFSIGN_SCHEME=${scheme} ENTRY=${name} ${ARGN})
  foreach(symbol begin update finish scheme_begin scheme_check compress hash_start hash_update hash_finish)
    target_compile_definitions(${name} PRIVATE leafsign_${symbol}=${name}_${symbol})
  endforeach()
  target_link_libraries(${name} PRIVATE OpenSSL::Crypto)
  target_link_libraries(c_verifiers INTERFACE ${name})
endfunction()

add_c_verifier(c_xmss_sha256 LEAFSIGN_XMSS_SHA256)
add_c_verifier(c_xmss_lsh256 LEAFSIGN_XMSS_LSH256)
add_c_verifier(c_lms_sha256 LEAFSIGN_LMS_SHA256)
set(engine LEAFSIGN_SHA256_HEADER="tests/verifier/engine_sha256.h")
add_c_verifier(c_xmss_on_engine LEAFSIGN_XMSS_SHA256 ${engine} ENGINES=1 LEAFSIGN_KEEP_STATE=0)
add_c_verifier(c_lms_on_engines LEAFSIGN_LMS_SHA256 ${engine} ENGINES=2)
