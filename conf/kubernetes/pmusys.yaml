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
    # In an IPv6 cluster: [::]:9464
    Listen=0.0.0.0:9464
    StateDirectory=/var/lib/pmusys

    [Profile default]
    CgroupLabels=yes
---
# The port has no authentication, so only Prometheus may reach it. Name its namespace here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pmusys
  namespace: pmusys
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9464
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pmusys
  namespace: pmusys
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pmusys
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pmusys
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      # Without it, rows by process have no PID.
      hostPID: true
      containers:
        - name: pmusysd
          image: localhost/pmusys:0.2.0
          imagePullPolicy: IfNotPresent
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /v1/status, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 128Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - BPF
                - PERFMON
                # Only where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu.
                - SYS_ADMIN
            seccompProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: config, mountPath: /etc/pmusys, readOnly: true}
            - {name: socket, mountPath: /run/pmusys}
            - {name: state, mountPath: /var/lib/pmusys}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: tracefs, mountPath: /sys/kernel/tracing, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
      volumes:
        - {name: config, configMap: {name: pmusys}}
        - {name: socket, emptyDir: {}}
        - {name: state, hostPath: {path: /var/lib/pmusys, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: tracefs, hostPath: {path: /sys/kernel/tracing, type: Directory}}
        - {name: container-logs, hostPath: {path: /var/log/containers, type: Directory}}
        - {name: pod-logs, hostPath: {path: /var/log/pods, type: Directory}}
