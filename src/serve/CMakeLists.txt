# Debian's CMake package for prometheus-cpp demands an HTTP server that the core library lacks.
find_path(PROMETHEUS_INCLUDE_DIR prometheus/text_serializer.h REQUIRED)
find_library(PROMETHEUS_CORE_LIBRARY prometheus-cpp-core REQUIRED)
nanwatch_folder(serve nanwatch_render APART http_server.cc)
target_include_directories(nanwatch_serve SYSTEM PRIVATE ${PROMETHEUS_INCLUDE_DIR})
target_link_libraries(nanwatch_serve PRIVATE ${PROMETHEUS_CORE_LIBRARY})
