global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # The rules look for this job name. List every replica.
  - job_name: skewd
    static_configs:
      - targets: ["skewd:12774"]
