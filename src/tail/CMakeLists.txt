find_package(BZip2 REQUIRED)
pkg_check_modules(compression_libraries REQUIRED IMPORTED_TARGET GLOBAL liblzma libzstd zlib)
nanwatch_folder(tail nanwatch_util)
target_link_libraries(nanwatch_tail PRIVATE BZip2::BZip2 PkgConfig::compression_libraries)
