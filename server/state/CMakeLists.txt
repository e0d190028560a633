add_library(leafsign_state
  bundle.cc cluster_rules.cc database.cc directory.cc file_witness.cc following.cc held_key.cc
  held_key_replica.cc held_key_state.cc identity.cc import.cc journal.cc keeper.cc key_table.cc
  keyring.cc ledger.cc life_cycle.cc loading.cc maintenance.cc master_key.cc pkcs11.cc quotas.cc
  recovery.cc reports.cc scheduler.cc secret.cc secret_file.cc shared_witness.cc shares.cc
  signature_maker.cc signing.cc storage.cc store.cc store_file.cc transfer.cc tree_builder.cc
  tree_store.cc verifying.cc witness.cc)
leafsign_generate(leafsign_state pb ${PROJECT_SOURCE_DIR} server/state/records)
target_include_directories(leafsign_state SYSTEM PRIVATE ${p11kit_INCLUDE_DIRS})
target_link_libraries(leafsign_state
  PUBLIC leafsign_api leafsign_files absl::synchronization absl::time spdlog::spdlog
  PRIVATE PkgConfig::sodium SQLite::SQLite3 ${CMAKE_DL_LIBS})
