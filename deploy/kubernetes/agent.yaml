# cnagent on every node. Each node's config and its own key are in its /etc/ogive, as `ogive init` makes them, so no
# node can pose as another.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cnagent, namespace: ogive}
spec:
  selector:
    matchLabels: {app: cnagent}
  template:
    metadata:
      labels: {app: cnagent}
    spec:
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      hostNetwork: true # To see the node's own interfaces.
      containers:
        - name: cnagent
          image: ogive
          command: [cnagent, --config, /etc/ogive/cnagent.yaml]
          securityContext:
            # Only a privileged container is in the node's cgroup namespace. Any other would measure itself.
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/ogive, readOnly: true}
            - {name: state, mountPath: /var/lib/ogive}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
      volumes:
        - {name: config, hostPath: {path: /etc/ogive, type: Directory}}
        - {name: state, hostPath: {path: /var/lib/ogive, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
