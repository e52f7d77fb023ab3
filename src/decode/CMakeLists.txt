pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
find_package(FastFloat REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
nanwatch_folder(decode nanwatch_record nanwatch_tail)
target_include_directories(nanwatch_decode SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(nanwatch_decode PRIVATE
  PkgConfig::RE2 PkgConfig::isal FastFloat::fast_float)

file(GLOB parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/parsers/*.toml)
nanwatch_embed(nanwatch_decode built_in_parsers ${parsers})
nanwatch_embed(nanwatch_decode built_in_metric_names
               ${PROJECT_SOURCE_DIR}/parsers/metrics/names.toml)
nanwatch_embed(nanwatch_decode built_in_probe_settings
               ${PROJECT_SOURCE_DIR}/parsers/metrics/probe.toml)
