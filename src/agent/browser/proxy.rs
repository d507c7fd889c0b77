//! A SOCKS5 proxy that is a tab's only way out, so that its route sees every
//! connection: redirects, frames, workers and WebSockets too.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::{Host, Url};

use super::monitor::PageMonitor;
use crate::agent::web::AddressGuard;
use crate::error::Result;

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const SUCCEEDED: u8 = 0;
const NOT_ALLOWED: u8 = 2;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Where a page's connections may lead.
#[async_trait]
pub trait BrowserRoute: Send + Sync {
    /// Whether a page from there is the user's own, and no stranger's.
    fn is_own(&self, url: &Url) -> bool;

    /// The error says why not.
    async fn connect(&self, host: &Host, port: u16) -> Result<Box<dyn PageConnection>, String>;
}

pub trait PageConnection: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> PageConnection for T {}

#[async_trait]
impl BrowserRoute for AddressGuard {
    fn is_own(&self, url: &Url) -> bool {
        self.allows(url)
    }

    async fn connect(&self, host: &Host, port: u16) -> Result<Box<dyn PageConnection>, String> {
        let addresses = self.admit(host, port).await?;
        match timeout(TIMEOUT, TcpStream::connect(addresses.as_slice())).await {
            Ok(Ok(connected)) => Ok(Box::new(connected)),
            Ok(Err(cause)) => Err(format!("{host}:{port}: {cause}")),
            Err(_) => Err(format!("{host}:{port} did not answer")),
        }
    }
}

pub async fn serve(
    listener: TcpListener,
    route: Arc<dyn BrowserRoute>,
    watch: Arc<Mutex<PageMonitor>>,
) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        connections.spawn(relay(client, Arc::clone(&route), Arc::clone(&watch)));
    }
}

async fn relay(
    mut client: TcpStream,
    route: Arc<dyn BrowserRoute>,
    watch: Arc<Mutex<PageMonitor>>,
) -> io::Result<()> {
    let (host, port) = timeout(TIMEOUT, destination(&mut client)).await??;
    let reply = |code| [VERSION, code, 0, IPV4, 0, 0, 0, 0, 0, 0];
    match route.connect(&host, port).await {
        Ok(mut server) => {
            client.write_all(&reply(SUCCEEDED)).await?;
            copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
        Err(why) => {
            watch.lock().note_refusal(&host, port, why);
            client.write_all(&reply(NOT_ALLOWED)).await
        }
    }
}

/// Chromium sends every destination as a name, even one that is an address.
async fn destination(client: &mut TcpStream) -> io::Result<(Host, u16)> {
    let _version = client.read_u8().await?;
    let _methods = counted(client).await?;
    client.write_all(&[VERSION, NO_AUTHENTICATION]).await?;
    let mut request = [0; 4];
    client.read_exact(&mut request).await?;
    let host = match request {
        [VERSION, CONNECT, _, IPV4] => Host::Ipv4(Ipv4Addr::from(client.read_u32().await?)),
        [VERSION, CONNECT, _, NAME] => {
            let name = String::from_utf8_lossy(&counted(client).await?).into_owned();
            let bare = name.parse::<Ipv6Addr>().map(Host::Ipv6);
            bare.or_else(|_| Host::parse(&name)).map_err(io::Error::other)?
        }
        _ => return Err(ErrorKind::Unsupported.into()),
    };
    Ok((host, client.read_u16().await?))
}

/// A length of one byte, and then that many more.
async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}
