# What `sandbox.kind = "kubernetes"` needs: kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: metaharness
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# For the process that runs the search. The sandboxes themselves get no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: metaharness
  namespace: metaharness
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: metaharness
  namespace: metaharness
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: metaharness
  namespace: metaharness
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: metaharness }
subjects:
  - { kind: ServiceAccount, name: metaharness, namespace: metaharness }
---
# With no rules, it denies everything. Only a network plugin can enforce it: ask `metaharness doctor`.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: metaharness
spec:
  podSelector:
    matchLabels:
      metaharness.role: sandbox
  policyTypes: [Ingress, Egress]
