find_package(ZLIB REQUIRED)
nanwatch_folder(tail nanwatch_util)
target_link_libraries(nanwatch_tail PRIVATE ZLIB::ZLIB)
