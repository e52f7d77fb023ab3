nanwatch_folder(detect nanwatch_decode nanwatch_tail)
nanwatch_embed(nanwatch_detect built_in_rules ${PROJECT_SOURCE_DIR}/rules/default.toml)
