global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: skillsyncd
    authorization:
      credentials_file: token
    static_configs:
      - targets: ["127.0.0.1:8765"]
