# pmusysd on every node. docs/containers.md says how to make the image, and what each privilege is for.
apiVersion: v1
kind: Namespace
metadata:
  name: pmusys
  labels:
    # The other levels forbid hostPID, hostPath and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pmusys
  namespace: pmusys
data:
  pmusysd.conf: |
    [Daemon]
    Listen=[::]:9464
    StateDirectory=/var/lib/pmusys

    [Profile default]
    CgroupLabels=yes
