nanwatch_folder(daemon nanwatch_store)
target_link_libraries(nanwatch_daemon PRIVATE Boost::headers)
