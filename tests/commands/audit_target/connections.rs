//! Proxies, and servers that cannot be reached.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::stand_in::StandIn;
use super::{audit, audit_command, model, programs};
use crate::support::Ran;

/// A port that gives `answer` to all, and tells the first byte that each connection sent.
fn answering(answer: &'static [u8]) -> (u16, Receiver<u8>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let (tell, heard) = mpsc::channel();
    let converse = move |mut stream: TcpStream| {
        let mut bytes = [0];
        stream.read_exact(&mut bytes)?;
        let _ = tell.send(bytes[0]);
        stream.write_all(answer)?;
        stream.read_to_end(&mut Vec::new())
    };
    thread::spawn(move || listener.incoming().flatten().map(converse).for_each(drop));
    (port, heard)
}

/// Asks the stand-in under a spelling of its address that is not exempt from the proxy.
fn through(proxy: &str, server: &StandIn) -> Ran {
    let url = server.url.replace("127.0.0.1", "127.1");
    let scratch = programs();
    let mut command = audit_command(&scratch, server, &format!("old-1.2 --base-url {url}"));
    command.env("ALL_PROXY", proxy);
    for name in ["NO_PROXY", "HTTPS_PROXY", "HTTP_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command.env_remove("all_proxy").output().unwrap().into()
}

#[test]
fn no_request_goes_around_a_proxy_that_refuses_it() {
    let server = StandIn::start(model);
    let refusals: [(&str, &[u8], u8); 3] = [
        ("socks5h", b"\x05\xff", 5),
        ("socks4a", b"\0\x5b\0\0\0\0\0\0", 4),
        ("http", b"HTTP/1.1 403 No\r\ncontent-length: 0\r\n\r\n", b'C'),
    ];
    for (scheme, refusal, greeting) in refusals {
        let (port, heard) = answering(refusal);
        let ran = through(&format!("{scheme}://127.0.0.1:{port}"), &server).exits(3);
        assert!(ran.stderr.contains("cannot reach"), "{}", ran.stderr);
        assert_eq!(Vec::from_iter(heard.try_iter()), [greeting]);
    }
    through("gopher://127.0.0.1:1", &server).refuses(&["ALL_PROXY"]);
    assert!(server.requests().is_empty());
}

#[test]
fn a_failed_handshake_costs_one_connection() {
    // TLS's fatal alert "handshake failure".
    let (port, heard) = answering(b"\x15\x03\x03\0\x02\x02\x28");
    let words = format!("old-1.2 --base-url https://127.0.0.1:{port}");
    let ran = audit(&programs(), &StandIn::start(model), &words).exits(3);
    assert!(ran.stderr.contains("cannot reach"), "{}", ran.stderr);
    assert_eq!(heard.try_iter().count(), 1);
}
