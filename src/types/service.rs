//! A service that harnesses may reach, such as an app's vector store.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

/// One host and one port. It is written `HOST:PORT`, or as a URL with no path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ServiceAddress {
    host: Host,
    port: u16,
}

impl ServiceAddress {
    pub fn of_url(url: &Url) -> Option<Self> {
        Some(Self { host: url.host()?.to_owned(), port: url.port_or_known_default()? })
    }

    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => IpAddr::V4(*address).is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        }
    }

    /// `localhost` and `127.0.0.1` are one machine.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self == other || self.port == other.port && self.is_loopback() && other.is_loopback()
    }
}

impl TryFrom<String> for ServiceAddress {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let of_url = || {
            let is_bare = |url: &Url| url.path().len() <= 1 && url.query().is_none();
            Self::of_url(&Url::parse(&written).ok().filter(is_bare)?)
        };
        let of_pair = || {
            let (host, port) = written.trim().rsplit_once(':')?;
            Some(Self { host: Host::parse(host).ok()?, port: port.parse().ok()? })
        };
        let address = if written.contains("://") { of_url() } else { of_pair() };
        address.filter(|_| !written.contains(['*', '@'])).ok_or_else(|| {
            format!("`{written}` is not one host and port, such as \"127.0.0.1:8080\" or \"db.example.com:443\"")
        })
    }
}

impl From<ServiceAddress> for String {
    fn from(address: ServiceAddress) -> Self {
        address.to_string()
    }
}

impl fmt::Display for ServiceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_one_host_and_one_port() {
        let read = |text: &str| ServiceAddress::try_from(text.to_owned()).map(String::from).ok();
        assert_eq!(read("https://DB.example.com/").unwrap(), "db.example.com:443");
        assert_eq!(read("[::1]:80").unwrap(), "[::1]:80");
        for wide in ["db", "*.example.com:443", "10.0.0.0/8", "http://db/only/this", "db:*"] {
            assert_eq!(read(wide), None, "{wide}");
        }
    }
}
