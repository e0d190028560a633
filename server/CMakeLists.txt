add_subdirectory(state)

add_executable(leafsignd
  access/authenticator.cc access/rules.cc access/rules_file.cc access/rules_parser.cc
  access/tokens.cc admission.cc etcd.cc gate.cc key_service.cc listeners.cc logging.cc main.cc
  metrics.cc serve.cc settings.cc signer_service.cc socket_claim.cc spool.cc store_service.cc)
leafsign_generate(leafsignd pb ${PROJECT_SOURCE_DIR} server/etcd)
leafsign_generate(leafsignd grpc.pb ${PROJECT_SOURCE_DIR} server/etcd)
target_link_libraries(leafsignd PRIVATE
  leafsign_flags leafsign_rpc leafsign_state gRPC::grpc++_reflection prometheus-cpp::pull
  tomlplusplus::tomlplusplus)
