find_package(SQLite3 REQUIRED)
nanwatch_folder(store nanwatch_detect nanwatch_tail)
target_link_libraries(nanwatch_store PRIVATE PkgConfig::compression_libraries)
# Newer CMake has renamed the target.
target_link_libraries(nanwatch_store PUBLIC
  $<IF:$<TARGET_EXISTS:SQLite3::SQLite3>,SQLite3::SQLite3,SQLite::SQLite3>)
