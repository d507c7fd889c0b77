#!/usr/bin/env bash
# Runs a cluster of one node in a network namespace of its own, for the tests in tests/it/kubernetes.rs.
#
#   sudo tests/kubernetes/cluster.sh PREFIX ROOT FOLDER
#
# PREFIX holds conda-forge's kubernetes-server, kubernetes-node, kubernetes-client, etcd and cni-plugins.
# ROOT is a root file system with python3, as debootstrap makes; it becomes the image `local/python:1`.
# containerd and runc are the system's. FOLDER gets the state, the logs, and `user.yaml`: a kubeconfig
# with the rights of deploy/kubernetes.yaml and no others. The node has no plugin that enforces policies.
set -euo pipefail
prefix=$(realpath "$1") root=$(realpath "$2") here=$(realpath -m "$3")
manifest=$(realpath "$(dirname "$0")/../../deploy/kubernetes.yaml")
export PATH=$prefix/bin:$PATH KUBECONFIG=$here/admin.yaml
node=10.201.0.2 space=metaharness-cluster
mkdir -p "$here/cni" && cd "$here"

ip netns add $space
trap 'kubectl delete pods -A --all --now; kill $(jobs -p); ip netns delete $space' EXIT
ip link add mh-cluster type veth peer name eth0 netns $space
ip address add 10.201.0.1/30 dev mh-cluster && ip link set mh-cluster up
ip -n $space address add $node/30 dev eth0 && ip -n $space link set eth0 up && ip -n $space link set lo up
inside() { nsenter --net=/run/netns/$space "$@" > "$1.log" 2>&1 & }

openssl genrsa -out accounts.key 2048
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" > tokens.csv
configure() {
    kubectl config --kubeconfig "$1" set-cluster it --server https://$node:6443 --certificate-authority certs/apiserver.crt
    kubectl config --kubeconfig "$1" set-credentials it --token "$2"
    kubectl config --kubeconfig "$1" set-context it --cluster it --user it
    kubectl config --kubeconfig "$1" use-context it
}
inside etcd --data-dir etcd
inside kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --advertise-address $node \
    --token-auth-file tokens.csv --authorization-mode RBAC --service-cluster-ip-range 10.202.0.0/24 \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer https://local --kubelet-preferred-address-types InternalIP
until [ -s certs/apiserver.crt ]; do sleep 1; done
configure admin.yaml "$token"
until kubectl get --raw /readyz; do sleep 1; done
inside kube-scheduler --kubeconfig admin.yaml --leader-elect=false
inside kube-controller-manager --kubeconfig admin.yaml --leader-elect=false --controllers serviceaccount

cat > cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {"type": "host-local",
 "subnet": "10.203.0.0/24", "dataDir": "$here/addresses", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
cat > containerd.toml <<END
version = 2
root = "$here/containerd"
state = "$here/containerd-state"
grpc.address = "$here/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/local/python:1"
restrict_oom_score_adj = true
cni = { bin_dir = "$prefix/lib/cni", conf_dir = "$here/cni" }
END
inside containerd --config containerd.toml
tar -C "$root" -c . | docker import --change 'ENV PATH=/usr/bin' --change 'CMD ["sleep", "infinity"]' - local/python:1
docker save local/python:1 | ctr --address containerd.sock --namespace k8s.io images import -

cat > kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$here/containerd.sock
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
address: $node
failSwapOn: false
podLogsDir: $here/pod-logs
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 100Mi }
END
inside kubelet --config kubelet.yaml --kubeconfig admin.yaml --root-dir "$here/kubelet" \
    --cert-dir "$here/certs" --node-ip $node --hostname-override node
until kubectl wait --for condition=Ready node/node; do sleep 1; done
kubectl taint node node node.kubernetes.io/not-ready- || true
kubectl apply -f "$manifest"
configure user.yaml "$(kubectl -n metaharness create token metaharness --duration 24h)"
echo "ready: METAHARNESS_TEST_KUBECONFIG=$here/user.yaml METAHARNESS_TEST_IMAGE=local/python:1"
wait
