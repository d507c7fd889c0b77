//! Finds out whether the NetworkPolicy is enforced. A cluster accepts one even if nothing there obeys it.

use std::time::Duration;

use futures::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::KubernetesBackend;
use super::pod::Pod;
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::process::SandboxProcess;
use crate::sandbox::workload::Workload;

const TIMEOUT: Duration = Duration::from_secs(60);

const LISTEN: &str = "import socket, sys
server = socket.create_server(('', 8000), family=socket.AF_INET6, dualstack_ipv6=True) \
if socket.has_dualstack_ipv6() else socket.create_server(('', 8000))
print(socket.getaddrinfo(socket.gethostname(), 8000)[0][4][0], flush=True)
sys.stdin.read()";

const CONNECT: &str = "import socket
address = input()
try:
    socket.create_connection((address, 8000), timeout=2)
    print('open')
except OSError:
    print('closed')";

impl KubernetesBackend {
    /// Whether a sandbox can connect to a Pod of ours that the policy does not cover.
    pub(super) async fn probe(&self) -> Result<bool> {
        let start = async |source: &str, role| {
            let command = ["python3", "-c", source].map(String::from);
            Pod::start(&self.pods, &self.specify(Workload::Harness(&command), role)?).await
        };
        let (listener, caller) = tokio::join!(start(LISTEN, "listener"), start(CONNECT, "sandbox"));
        let reached = async {
            let (mut listener, mut caller) = (listener?, caller?);
            let address = first_line(&mut listener).await? + "\n";
            caller.stdin.write_all(address.as_bytes()).await.or_fault("cannot write to a Pod")?;
            Ok(first_line(&mut caller).await? != "closed")
        };
        let reached = reached.await;
        let swept = self.sweep(&self.owner).await;
        reached.and_then(|reached| swept.map(|_| reached))
    }
}

async fn first_line(process: &mut SandboxProcess) -> Result<String> {
    let mut lines = FramedRead::new(&mut process.stdout, LinesCodec::new_with_max_length(256));
    match timeout(TIMEOUT, lines.next()).await {
        Ok(Some(Ok(line))) => Ok(line),
        _ => Err(Error::Fault("a trial Pod gave no answer".into())),
    }
}
