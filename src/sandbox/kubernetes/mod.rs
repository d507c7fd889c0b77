//! The Kubernetes back end: a Pod for each command, reached over attach.

mod pod;
mod probe;

use std::path::Path;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod as Object;
use kube::api::{Api, ListParams};
use serde_json::json;
use tokio::time::timeout;

use self::pod::Pod;
use super::docker::{DEFAULT_IMAGE, HOST_IMAGE, OWNER_LABEL};
use super::process::SandboxProcess;
use super::settings::{SandboxLimits, SandboxSettings};
use super::system;
use super::workload::Workload;
use crate::error::{Error, ErrorContext, Result};
use crate::types::{SandboxInfo, SandboxKind};

/// `deploy/kubernetes.yaml` denies the network to Pods whose role is `sandbox`.
const ROLE_LABEL: &str = "metaharness.role";

/// A Pod ends with its input, so this is for one that was never attached, or ignores that.
const MAX_LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// For each request to the API server.
const DEADLINE: Duration = Duration::from_secs(30);

const GATE: &str = include_str!("../../../docker/gate.py");

pub struct KubernetesBackend {
    pods: Api<Object>,
    namespace: String,
    image: String,
    owner: String,
    limits: SandboxLimits,
    /// Whether a sandbox was seen to reach another Pod.
    has_network: bool,
}

impl KubernetesBackend {
    pub async fn open(settings: &SandboxSettings, owner: &str) -> Result<Self> {
        let (namespace, image) =
            (&settings.namespace, settings.image.as_deref().unwrap_or(DEFAULT_IMAGE));
        if image == HOST_IMAGE {
            return Err(Error::Input(
                "a cluster cannot borrow this machine's /usr; set sandbox.image to one that its nodes can pull".into(),
            ));
        }
        let client = kube::Client::try_default().await;
        let client = client.or_input("cannot find a cluster; set KUBECONFIG, or run inside one")?;
        let mut cluster = Self {
            pods: Api::namespaced(client, namespace),
            namespace: namespace.clone(),
            image: image.to_owned(),
            owner: owner.to_owned(),
            limits: settings.limits.clone(),
            has_network: false,
        };
        cluster.has_network = cluster.probe().await.map_err(|cause| {
            Error::Input(format!(
                "cannot run a Pod of {image} in the namespace {namespace}: {cause}. Check the \
                 cluster and the image, and that deploy/kubernetes.yaml is applied"
            ))
        })?;
        Ok(cluster)
    }

    pub fn describe(&self) -> SandboxInfo {
        SandboxInfo {
            kind: SandboxKind::Kubernetes,
            image: Some(self.image.clone()),
            digest: None,
            isolation: format!(
                "Pods in {}: no token, read-only root, no capabilities",
                self.namespace
            ),
            has_network: self.has_network,
        }
    }

    pub async fn start(&self, work: Workload<'_>) -> Result<SandboxProcess> {
        Pod::start(&self.pods, &self.specify(work, "sandbox")?).await
    }

    pub async fn sweep(&self, owner: &str) -> Result<usize> {
        let ours = ListParams::default().labels(&format!("{OWNER_LABEL}={owner}"));
        let listed = ask("list this run's Pods", self.pods.list_metadata(&ours)).await?;
        for name in listed.iter().filter_map(|pod| pod.metadata.name.as_ref()) {
            pod::delete(&self.pods, name).await?;
        }
        Ok(listed.items.len())
    }

    fn specify(&self, work: Workload<'_>, role: &str) -> Result<Object> {
        let SandboxLimits { memory, cpus, processes, temp } = self.limits;
        let variables = json!(work.environment(system::PATH, Path::new(system::TEMP)));
        let gate = ["python3", "-I", "-c", GATE, &processes.to_string(), &variables.to_string()]
            .map(String::from);
        // Kubernetes expands `$(NAME)` in a command, and turns `$$` into `$`.
        let command: Vec<_> =
            gate.iter().chain(work.command()).map(|word| word.replace('$', "$$")).collect();
        // The limit on processes counts all those of a user on the node, so each Pod has its own.
        let user = fastrand::u32(1_000_000..2_000_000_000);
        let (memory, cpu) =
            (memory.to_string(), |share: f64| format!("{:.0}m", (cpus * share * 1000.0).ceil()));
        let pod = json!({
            "metadata": {
                "generateName": "metaharness-",
                "labels": {OWNER_LABEL: self.owner, ROLE_LABEL: role},
            },
            "spec": {
                "restartPolicy": "Never",
                "activeDeadlineSeconds": MAX_LIFETIME.as_secs(),
                "terminationGracePeriodSeconds": 0,
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": user,
                    "runAsGroup": user,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "volumes": [{"name": "temp", "emptyDir": {"medium": "Memory", "sizeLimit": temp.to_string()}}],
                "containers": [{
                    "name": "sandbox",
                    "image": self.image,
                    "imagePullPolicy": "IfNotPresent",
                    "command": command,
                    "workingDir": system::TEMP,
                    "stdin": true,
                    // This is what closes the Pod's input when we go, or die.
                    "stdinOnce": true,
                    "volumeMounts": [{"name": "temp", "mountPath": system::TEMP}],
                    // Harnesses mostly wait for the model, so few need all of their CPUs.
                    "resources": {
                        "requests": {"memory": memory, "cpu": cpu(0.05)},
                        "limits": {"memory": memory, "cpu": cpu(1.0)},
                    },
                    "securityContext": {
                        "allowPrivilegeEscalation": false,
                        "readOnlyRootFilesystem": true,
                        "capabilities": {"drop": ["ALL"]},
                    },
                }],
            },
        });
        serde_json::from_value(pod).or_fault("cannot specify a Pod")
    }
}

async fn ask<T>(what: &str, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    let failed = format!("Kubernetes cannot {what}");
    match timeout(DEADLINE, request).await.or_fault(&failed)? {
        // Its own wording repeats the whole status.
        Err(kube::Error::Api(status)) => Err(Error::Fault(format!("{failed}: {}", status.message))),
        other => other.or_fault(&failed),
    }
}
