add_library(leafsign_provider MODULE
  connections.cc daemon.cc descriptors.cc encoding.cc entry.cc host.cc key.cc key_loader.cc
  key_management.cc key_types.cc signature.cc signing.cc tls.cc)
target_link_libraries(leafsign_provider PRIVATE leafsign_client OpenSSL::Crypto)
# It stays loaded, because its fork and exit handlers and gRPC's threads outlive OpenSSL's use of it.
target_link_options(leafsign_provider PRIVATE
  LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(leafsign_provider PROPERTIES
  PREFIX "" OUTPUT_NAME leafsign LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
configure_file(leafsign.cnf.in ${PROJECT_BINARY_DIR}/lib/leafsign.cnf @ONLY)
