find_package(CURL REQUIRED)
nanwatch_folder(alert nanwatch_render)
target_link_libraries(nanwatch_alert PRIVATE CURL::libcurl)
