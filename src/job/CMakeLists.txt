nanwatch_folder(job nanwatch_alert)

file(GLOB_RECURSE probe CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/probe/*.py)
nanwatch_embed(nanwatch_job probe_files ${probe})
