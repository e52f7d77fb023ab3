nanwatch_folder(ingest nanwatch_decode nanwatch_store)
nanwatch_embed(nanwatch_ingest built_in_path_words ${PROJECT_SOURCE_DIR}/parsers/paths/words.toml)
