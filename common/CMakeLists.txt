add_library(leafsign_status status.cc)
target_link_libraries(leafsign_status PUBLIC absl::status absl::statusor absl::strings fmt::fmt)

add_library(leafsign_files file.cc paths.cc pending_file.cc)
target_link_libraries(leafsign_files PUBLIC leafsign_status)

add_library(leafsign_flags arguments.cc completion.cc config_file.cc flag_sources.cc flags.cc)
target_link_libraries(leafsign_flags PUBLIC leafsign_files CLI11::CLI11
                                     PRIVATE tomlplusplus::tomlplusplus)
