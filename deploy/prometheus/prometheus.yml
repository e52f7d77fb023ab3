# Scrapes each daemon that was started with --prometheus-sd DIR. See docs/metrics.md.
global:
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: nanwatch
    # A daemon whose job died waits up to 20 s for one last scrape.
    scrape_interval: 15s
    file_sd_configs:
      # DIR/*.json, on a file system that the compute nodes share.
      - files: ["targets/*.json"]
        # Files written by another host raise no event, so only this finds them.
        refresh_interval: 15s
    # For daemons started with --token-file:
    # authorization:
    #   credentials_file: token

# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["localhost:9093"]
