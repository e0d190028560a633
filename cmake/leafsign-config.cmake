# Read by find_package(leafsign), and defines the target leafsign::client.
include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
find_dependency(fmt 9 CONFIG)
find_dependency(OpenSSL 3)
find_dependency(Protobuf MODULE)
find_dependency(Threads)
find_dependency(gRPC CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/leafsign-targets.cmake)
