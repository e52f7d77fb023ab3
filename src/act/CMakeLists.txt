find_package(CURL REQUIRED)
nanwatch_folder(act nanwatch_model)
target_link_libraries(nanwatch_act PRIVATE CURL::libcurl)
