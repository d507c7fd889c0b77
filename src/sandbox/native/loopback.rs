//! Brings up the loopback of a new network namespace, where it starts out down.

use std::io;

use nix::libc;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

/// Every namespace's first interface.
const LOOPBACK: i32 = 1;

/// Of netlink's header, and of the `ifinfomsg` that follows it.
const HEADER_LEN: usize = 16;
const MESSAGE_LEN: u32 = 32;

/// It uses netlink, since the usual `ioctl` needs `unsafe`.
pub fn bring_up() -> io::Result<()> {
    let socket = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::RAW,
        SocketFlags::CLOEXEC,
        None,
    )?;
    let (flags, up) = ((libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16, libc::IFF_UP.to_ne_bytes());
    let header = [
        &MESSAGE_LEN.to_ne_bytes()[..],
        &libc::RTM_NEWLINK.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
    ];
    // Any family and type, the interface, the flags to set, and the flags to change.
    let link = [[0; 4], LOOPBACK.to_ne_bytes(), up, up];
    rustix::net::send(&socket, &[header.concat(), link.concat()].concat(), SendFlags::empty())?;

    let mut reply = [0; 128];
    rustix::net::recv(&socket, &mut reply, RecvFlags::empty())?;
    match reply[HEADER_LEN..].first_chunk().map(|status| i32::from_ne_bytes(*status)) {
        Some(status @ ..0) => Err(io::Error::from_raw_os_error(-status)),
        _ => Ok(()),
    }
}
