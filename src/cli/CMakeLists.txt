find_package(CLI11 REQUIRED)
nanwatch_folder(cli nanwatch_daemon nanwatch_job nanwatch_serve APART command_line.cc)
target_link_libraries(nanwatch_cli PRIVATE CLI11::CLI11)
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_DEFINITIONS NANWATCH_VERSION="${PROJECT_VERSION}")

add_executable(nanwatch main.cc)
target_link_libraries(nanwatch PRIVATE nanwatch_cli)
