# For the Compose stack. Elsewhere, keep the job's name, which alerts.yml uses.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: priced
    static_configs:
      - targets: [priced-a:8080, priced-b:8080]
