nanwatch_folder(detect nanwatch_record)
nanwatch_embed(nanwatch_detect built_in_rules ${PROJECT_SOURCE_DIR}/rules/default.toml)
