find_package(tomlplusplus REQUIRED)
nanwatch_folder(util Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(nanwatch_util PRIVATE tomlplusplus::tomlplusplus)
