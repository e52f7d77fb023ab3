find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
nanwatch_folder(util nanwatch_headers)
target_link_libraries(nanwatch_util PRIVATE spdlog::spdlog tomlplusplus::tomlplusplus)
