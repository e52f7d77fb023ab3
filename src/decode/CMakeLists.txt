pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)
pkg_check_modules(protobuf_lite REQUIRED IMPORTED_TARGET GLOBAL protobuf-lite)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
find_package(FastFloat REQUIRED)
nanwatch_folder(decode nanwatch_record nanwatch_tail)
target_link_libraries(nanwatch_decode PRIVATE
  PkgConfig::RE2 PkgConfig::protobuf_lite PkgConfig::isal FastFloat::fast_float)

file(GLOB parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/parsers/*.toml)
nanwatch_embed(nanwatch_decode built_in_parsers ${parsers})
nanwatch_embed(nanwatch_decode built_in_metric_names
               ${PROJECT_SOURCE_DIR}/parsers/metrics/names.toml)
nanwatch_embed(nanwatch_decode built_in_probe_settings
               ${PROJECT_SOURCE_DIR}/parsers/metrics/probe.toml)
