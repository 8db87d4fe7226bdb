//! Lines of text from a TCP connection, without waiting for them.

use std::io::{self, Read};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use sinter_core::{Error, Result, error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_READ_AT_ONCE: u64 = 4 << 20;
const LONGEST_LINE: usize = 64 << 20;

pub(crate) struct Lines {
    address: String,
    /// `None` once the other end has closed it.
    socket: Option<TcpStream>,
    /// The start of a line.
    partial: Vec<u8>,
}

fn failed(address: &str, cause: impl std::fmt::Display) -> Error {
    error!("STREAM_SOURCE_FAILED", "Cannot read from {address}: {cause}.")
}

impl Lines {
    pub fn connect(host: &str, port: u16) -> Result<Self> {
        let connect = || {
            let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
            for address in (host, port).to_socket_addrs()? {
                outcome = outcome.or_else(|_: io::Error| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
            }
            outcome.and_then(|socket| socket.set_nonblocking(true).map(|()| socket))
        };
        let address = format!("{host}:{port}");
        Ok(Self { socket: Some(connect().map_err(|cause| failed(&address, cause))?), address, partial: Vec::new() })
    }

    /// Some of the lines that have come. Bytes that are not UTF-8 become U+FFFD.
    pub fn take(&mut self) -> Result<Vec<String>> {
        let Some(socket) = &self.socket else { return Ok(Vec::new()) };
        let searched = self.partial.len();
        match socket.take(MOST_READ_AT_ONCE).read_to_end(&mut self.partial) {
            Ok(read) if (read as u64) < MOST_READ_AT_ONCE => self.socket = None,
            Err(cause) if cause.kind() != io::ErrorKind::WouldBlock => return Err(failed(&self.address, cause)),
            _ => {}
        }
        let last_end =
            self.partial[searched..].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| searched + at + 1);
        let whole = if self.socket.is_some() { last_end } else { self.partial.len() };
        if self.partial.len() - whole > LONGEST_LINE {
            return Err(failed(&self.address, format_args!("a line is longer than {LONGEST_LINE} bytes")));
        }
        let lines = String::from_utf8_lossy(&self.partial[..whole]).lines().map(String::from).collect();
        self.partial.drain(..whole);
        Ok(lines)
    }
}
