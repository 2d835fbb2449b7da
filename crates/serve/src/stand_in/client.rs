//! One request to our own server, with no runtime and no thread: start-up is most of a query's cost.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use mirrorfuzz_suite::{Case, Error, Outcome, Result, case_json};
use serde_json::Value;

use crate::{Address, wire};

/// A loop in a shell should be slowed by the server's rate, and not broken by it.
const RETRIES: u32 = 100;
const PAUSE: Duration = Duration::from_millis(100);

pub(super) fn run_reference(server: &Address, token: Option<&str>, case: &Case) -> Result<Outcome> {
    let query = case_json(case);
    let body = query.to_string();
    let token = token.map(|token| format!("Authorization: Bearer {}\r\n", token.trim()));
    let request = format!(
        "POST /run_reference HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{}\
         Content-Length: {}\r\n\r\n{body}",
        token.unwrap_or_default(),
        body.len()
    );
    let strange =
        || Error::no_verdict(format!("{server} does not answer as `mirrorfuzz serve` does"));
    let mut retries = 0;
    loop {
        let response = match server {
            Address::Socket(path) => UnixStream::connect(path).and_then(|it| send(it, &request)),
            Address::Loopback(port) => TcpStream::connect(port).and_then(|it| send(it, &request)),
        };
        let response = response.map_err(|cause| {
            Error::no_verdict(format!("cannot reach the reference's server at {server}: {cause}"))
        })?;
        let (status, reply) = parse(&response).ok_or_else(strange)?;
        match (status, reply["error"].as_str()) {
            (200, _) => return wire::read_outcome(&query["files"], &reply).ok_or_else(strange),
            (429, _) if retries < RETRIES => std::thread::sleep(PAUSE),
            (_, Some(cause)) => {
                let is_for_a_stream = status == 422 && case.streams != Default::default();
                let advice =
                    if is_for_a_stream { "; use pipes for its input and output" } else { "" };
                return Err(Error::no_verdict(format!(
                    "the reference was not run: {cause}{advice}"
                )));
            }
            (_, None) => return Err(strange()),
        }
        retries += 1;
    }
}

fn send(mut stream: impl Read + Write, request: &str) -> io::Result<Vec<u8>> {
    // A server that refuses a request hangs up before its end, but has said why.
    let sent = stream.write_all(request.as_bytes());
    let mut response = Vec::with_capacity(8 << 10);
    let read = stream.read_to_end(&mut response);
    if response.is_empty() {
        sent?;
        read?;
    }
    Ok(response)
}

fn parse(response: &[u8]) -> Option<(u16, Value)> {
    let (head, body) = str::from_utf8(response).ok()?.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, serde_json::from_str(body).ok()?))
}
