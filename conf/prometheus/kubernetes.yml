# Scrapes the DaemonSet of conf/kubernetes, from a Prometheus in the cluster that may list pods.
# Debian's build of Prometheus has no kubernetes_sd_configs.
global:
  scrape_interval: 30s
  evaluation_interval: 1m

rule_files:
  - pmusys.rules.yml

scrape_configs:
  - job_name: pmusys
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [pmusys]
    # Add no namespace, pod or container here: the metrics have those of the containers that made the calls.
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: pmusys;metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
