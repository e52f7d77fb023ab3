nanwatch_folder(job nanwatch_alert)
