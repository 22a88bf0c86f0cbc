# A second kube-scheduler with ogive-kube beside it, for pods with `schedulerName: ogive`. Others are left alone.
apiVersion: v1
kind: ServiceAccount
metadata: {name: ogive-scheduler, namespace: ogive}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ogive-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects: [{kind: ServiceAccount, name: ogive-scheduler, namespace: ogive}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ogive-volume-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects: [{kind: ServiceAccount, name: ogive-scheduler, namespace: ogive}]
---
# For preemption where only a node's quote is full. Unlike kube-scheduler's deletions, it obeys disruption budgets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ogive-evict}
rules: [{apiGroups: [""], resources: [pods/eviction], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ogive-evict}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ogive-evict}
subjects: [{kind: ServiceAccount, name: ogive-scheduler, namespace: ogive}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: ogive-scheduler, namespace: ogive}
data:
  client.yaml: |
    servers: [scheduler.example]   # The site's snschedd.
    tls:
      certificate: /etc/ogive/tls/kubernetes.crt
      key: /etc/ogive/tls/kubernetes.key
      ca: /etc/ogive/tls/ca.crt
      crl: /etc/ogive/tls/ca.crl
  ogive-kube.yaml: |
    client: client.yaml
    strip_domain: true             # As `ogive init` does, when it names hosts.
    http:
      tls:
        certificate: /etc/ogive/tls/kubernetes.crt
        key: /etc/ogive/tls/kubernetes.key
  kube-scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection: {leaderElect: false}
    # The extender sees only the nodes that kube-scheduler has kept, which above 100 nodes would be a sample.
    percentageOfNodesToScore: 100
    profiles:
      - schedulerName: ogive
        pluginConfig: [{name: DefaultPreemption, args: {minCandidateNodesPercentage: 100}}]
    extenders:
      - urlPrefix: https://127.0.0.1:7422
        filterVerb: filter
        prioritizeVerb: prioritize
        preemptVerb: preempt
        bindVerb: bind
        weight: 5
        nodeCacheCapable: true
        httpTimeout: 30s
        enableHTTPS: true
        tlsConfig:
          certFile: /etc/ogive/tls/kubernetes.crt
          keyFile: /etc/ogive/tls/kubernetes.key
          caFile: /etc/ogive/tls/ca.crt
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ogive-scheduler, namespace: ogive}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: ogive-scheduler}
  template:
    metadata:
      labels: {app: ogive-scheduler}
    spec:
      serviceAccountName: ogive-scheduler
      containers:
        - name: kube-scheduler
          image: kube-scheduler
          command: [kube-scheduler, --config, /etc/ogive/config/kube-scheduler.yaml, --secure-port, "0"]
          # Root owns a Secret's files, and Ogive refuses a key that a group can read.
          securityContext: {runAsUser: 0, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/ogive/config}
            - {name: tls, mountPath: /etc/ogive/tls}
        - name: ogive-kube
          image: ogive
          command: [ogive-kube, --config, /etc/ogive/config/ogive-kube.yaml]
          securityContext: {runAsUser: 0, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/ogive/config}
            - {name: tls, mountPath: /etc/ogive/tls}
      volumes:
        - {name: config, configMap: {name: ogive-scheduler}}
        - {name: tls, secret: {secretName: ogive-kubernetes, defaultMode: 0400}}
