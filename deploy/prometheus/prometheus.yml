# Scrapes one node. Make its token with:
#   fleetmem token create --agent prometheus --read-only --json | jq -r .token > fleetmem.token
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: fleetmem
    scrape_interval: 30s
    authorization:
      credentials_file: fleetmem.token
    static_configs:
      - targets: ["127.0.0.1:7440"]
