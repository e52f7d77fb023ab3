find_package(SQLite3 REQUIRED)
nanwatch_folder(store nanwatch_detect)
target_link_libraries(nanwatch_store PUBLIC SQLite::SQLite3)
