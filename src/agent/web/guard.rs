//! Keeps an address that a model chose away from the user's own machine and network.
//!
//! A name is resolved here, once, and the caller connects to what was checked:
//! a second look-up could give another answer.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

use ipnet::{Ipv4Net, Ipv6Net};
use url::{Host, Url};

use crate::error::{Error, Result};
use crate::runtime::Env;

const ALLOW_HOSTS: &str = "METAHARNESS_ALLOW_HOSTS";
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const RESERVED_V4: [Ipv4Net; 13] = [
    v4(0, 0, 0, 8),
    v4(10, 0, 0, 8),
    // Carriers' NAT, and overlay networks such as Tailscale.
    v4(100, 64, 0, 10),
    v4(127, 0, 0, 8),
    v4(169, 254, 0, 16),
    v4(172, 16, 0, 12),
    v4(192, 0, 0, 24),
    v4(192, 0, 2, 24),
    v4(192, 168, 0, 16),
    v4(198, 18, 0, 15),
    v4(198, 51, 100, 24),
    v4(203, 0, 113, 24),
    // Multicast, and all above it.
    v4(224, 0, 0, 3),
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Teredo and 6to4 are tunnels to IPv4 addresses of any kind.
const RESERVED_V6: [Ipv6Net; 3] = [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x2002, 0, 16)];
/// A gateway passes these on to the IPv4 address in their last four bytes.
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

/// What can be reached besides the hosts that the user allows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum WebAccess {
    Public,
    /// For a page that a model may have written, which could send the workspace's files anywhere.
    NothingFromOwnPage,
    Nothing,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AllowedHost {
    host: Host,
    /// `None` allows them all.
    port: Option<u16>,
}

impl FromStr for AllowedHost {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let parse = || {
            let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
                Some((host, port)) => (host, Some(port.parse().ok()?)),
                None => (text, None),
            };
            Some(Self { host: Host::parse(host).ok().filter(|_| !host.contains('*'))?, port })
        };
        parse().ok_or_else(|| {
            format!("`{text}` is not a host; write HOST or HOST:PORT, such as localhost:3000")
        })
    }
}

#[derive(Debug, Clone)]
pub struct AddressGuard {
    reach: WebAccess,
    allowed: Vec<AllowedHost>,
}

impl AddressGuard {
    /// Allows the hosts in `allowed`, and those in the environment.
    pub fn new(reach: WebAccess, mut allowed: Vec<AllowedHost>, env: &Env) -> Result<Self> {
        let listed = env.get(ALLOW_HOSTS).unwrap_or_default();
        for host in listed.split(',').filter(|host| !host.trim().is_empty()) {
            allowed
                .push(host.parse().map_err(|why| Error::Input(format!("{ALLOW_HOSTS}: {why}")))?);
        }
        Ok(Self { reach, allowed })
    }

    /// The addresses to connect to, or why there are none.
    pub async fn admit(&self, host: &Host, port: u16) -> Result<Vec<SocketAddr>, String> {
        // With the web off, even a look-up would carry a name out.
        self.judge(host, port, &[])?;
        let addresses: Vec<IpAddr> = match host {
            Host::Ipv4(address) => vec![(*address).into()],
            Host::Ipv6(address) => vec![(*address).into()],
            Host::Domain(name) => {
                let lookup = tokio::net::lookup_host((name.as_str(), port));
                match tokio::time::timeout(LOOKUP_TIMEOUT, lookup).await {
                    Ok(Ok(found)) => found.map(|found| found.ip()).collect(),
                    _ => return Err(format!("the name {name} could not be resolved")),
                }
            }
        };
        self.judge(host, port, &addresses)?;
        Ok(addresses.into_iter().map(|address| SocketAddr::new(address, port)).collect())
    }

    /// The same guard, for the workspace's pages and those of the allowed hosts.
    pub fn for_own_pages(&self) -> Self {
        let reach = if self.reach == WebAccess::Public {
            WebAccess::NothingFromOwnPage
        } else {
            self.reach
        };
        Self { reach, ..self.clone() }
    }

    /// Whether the user has named this address's host.
    pub fn allows(&self, url: &Url) -> bool {
        let place = url.host().zip(url.port_or_known_default());
        place.is_some_and(|(host, port)| self.is_allowed(&host.to_owned(), port))
    }

    pub(super) fn is_allowed(&self, host: &Host, port: u16) -> bool {
        self.allowed
            .iter()
            .any(|allowed| allowed.host == *host && allowed.port.is_none_or(|only| only == port))
    }

    /// One private address among a name's several is enough to refuse it.
    fn judge(&self, host: &Host, port: u16, addresses: &[IpAddr]) -> Result<(), String> {
        let why = match self.reach {
            _ if self.is_allowed(host, port) => return Ok(()),
            WebAccess::Nothing => "the web is switched off",
            WebAccess::NothingFromOwnPage => "a local page may load only from allowed hosts",
            WebAccess::Public if addresses.iter().copied().all(is_public) => return Ok(()),
            WebAccess::Public => "it is a private or local address",
        };
        Err(format!(
            "{host}:{port} is refused: {why}. Only the user can allow it, with --allow-host or \
             {ALLOW_HOSTS}"
        ))
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !RESERVED_V4.iter().any(|net| net.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !RESERVED_V6.iter().any(|net| net.contains(&address))
        }
    }
}

/// None of these tests opens a socket or resolves a name.
#[cfg(test)]
mod tests {
    use super::*;

    fn guard(reach: WebAccess, allowed: &[&str]) -> AddressGuard {
        AddressGuard { reach, allowed: allowed.iter().map(|host| host.parse().unwrap()).collect() }
    }

    fn passes(guard: &AddressGuard, host: &str, port: u16, addresses: &str) -> bool {
        let addresses: Vec<_> =
            addresses.split(' ').map(|address| address.parse().unwrap()).collect();
        guard.judge(&Host::parse(host).unwrap(), port, &addresses).is_ok()
    }

    #[test]
    fn only_public_addresses_pass_however_they_are_wrapped() {
        let guard = guard(WebAccess::Public, &[]);
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.255.255 \
            192.168.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 \
            ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1";
        for address in private.split_whitespace() {
            assert!(!passes(&guard, "a.example", 80, address), "{address}");
        }
        for address in ["11.0.0.1", "172.32.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::b00:1"] {
            assert!(passes(&guard, "a.example", 80, address), "{address}");
        }
        assert!(!passes(&guard, "a.example", 80, "11.0.0.1 10.0.0.1"));
    }

    #[test]
    fn an_allowance_covers_its_own_host_and_port_alone() {
        let guard = guard(WebAccess::Nothing, &["LocalHost:3000", "wiki.example", "[::1]"]);
        assert!(passes(&guard, "localhost", 3000, "127.0.0.1"));
        assert!(passes(&guard, "wiki.example", 8443, "10.0.0.1"));
        assert!(passes(&guard, "[::1]", 1, "::1"));
        assert!(!passes(&guard, "localhost", 3001, "127.0.0.1"));
        assert!(!passes(&guard, "a.wiki.example", 80, "11.0.0.1"));
    }

    #[test]
    fn an_address_or_a_pattern_is_not_a_host() {
        for text in ["http://localhost:3000", "localhost:x", "", "*.example"] {
            assert!(text.parse::<AllowedHost>().is_err(), "{text}");
        }
    }
}
