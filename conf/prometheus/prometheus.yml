# Scrapes pmusysd. Each host needs Listen= in pmusysd.conf, on an address that Prometheus can reach.
global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files:
  - pmusys.rules.yml

scrape_configs:
  - job_name: pmusys
    static_configs:
      - targets:
          - 127.0.0.1:9464
