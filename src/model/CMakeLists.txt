nanwatch_folder(model nanwatch_util)
