//! The tools over HTTP: `POST /TOOL` with JSON, on a Unix socket or a loopback port.

use std::convert::Infallible;
use std::net::TcpListener;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use mirrorfuzz_suite::{Error, Result, random_seed};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::{Answer, Refusal};
use super::{Address, Service};

/// Well below the usual limit on open files, which a scoring needs its share of.
const MOST_CONNECTIONS: usize = 512;
/// How long a client may take over the head of a request, and again over its body.
const PATIENCE: Duration = Duration::from_secs(30);
/// The memory for large requests, and as much again for large replies that are not yet read.
const ROOM_BYTES: usize = 256 << 20;
/// A body up to this size takes no room: one on every connection still fits in `ROOM_BYTES`.
const SMALL_BYTES: usize = ROOM_BYTES / MOST_CONNECTIONS;

/// A bound socket. The file of a Unix socket goes when this does.
pub struct Listener {
    socket: Socket,
    address: Address,
    token: Option<String>,
}

enum Socket {
    /// With the identity of its file, in whose place another may come to lie.
    Unix(UnixListener, Option<(u64, u64)>),
    Tcp(TcpListener),
}

/// What all requests on one connection share.
#[derive(Clone)]
struct Gate {
    service: Arc<Service>,
    /// A digest, since those are compared in constant time.
    token: Option<blake3::Hash>,
    request_room: Arc<Semaphore>,
    reply_room: Arc<Semaphore>,
}

/// A reply's text, which keeps its room until it has been sent.
struct Outgoing {
    text: String,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Outgoing {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

impl Listener {
    /// Binds `address`. A port always has a token: `token`, or else a random one.
    pub fn bind(address: &Address, token: Option<String>) -> Result<Self> {
        let failed = |cause| Error::bad_input(format!("cannot listen on {address}: {cause}"));
        if token.as_deref() == Some("") {
            return Err(Error::bad_input("the token is empty; give none for a random one"));
        }
        match address {
            Address::Loopback(port) if !port.ip().is_loopback() => {
                Err(failed(io::Error::other("it is not a loopback address")))
            }
            Address::Socket(path) => {
                remove_if_stale(path);
                let socket =
                    Socket::Unix(UnixListener::bind(path).map_err(failed)?, identity(path));
                Ok(Self { socket, address: address.clone(), token })
            }
            Address::Loopback(port) => {
                let random = || random_seed().map(|bits| format!("{bits:032x}"));
                let token = Some(token.map_or_else(random, Ok)?);
                let socket = TcpListener::bind(port).map_err(failed)?;
                let address = Address::Loopback(socket.local_addr().map_err(failed)?);
                Ok(Self { socket: Socket::Tcp(socket), address, token })
            }
        }
    }

    /// Where it listens, with the port that the system chose.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// What a client must send as `Authorization: Bearer TOKEN`.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub(super) async fn serve(&self, service: &Arc<Service>) -> io::Result<()> {
        let token = self.token().map(|token| blake3::hash(token.as_bytes()));
        let [request_room, reply_room] = [(); 2].map(|()| Arc::new(Semaphore::new(ROOM_BYTES)));
        let gate = Gate { service: Arc::clone(service), token, request_room, reply_room };
        match &self.socket {
            Socket::Unix(socket, _) => {
                socket.set_nonblocking(true)?;
                let socket = tokio::net::UnixListener::from_std(socket.try_clone()?)?;
                gate.accept_all(async || socket.accept().await.map(|(stream, _)| stream)).await;
            }
            Socket::Tcp(socket) => {
                socket.set_nonblocking(true)?;
                let socket = tokio::net::TcpListener::from_std(socket.try_clone()?)?;
                let accept = async || {
                    let (stream, _) = socket.accept().await?;
                    stream.set_nodelay(true).map(|()| stream)
                };
                gate.accept_all(accept).await;
            }
        }
        Ok(())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let (Address::Socket(path), Socket::Unix(_, own)) = (&self.address, &self.socket)
            && identity(path) == *own
        {
            let _ = fs::remove_file(path);
        }
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.symlink_metadata().ok().map(|found| (found.dev(), found.ino()))
}

/// Removes the socket that a killed server left behind.
fn remove_if_stale(path: &Path) {
    let refused = |cause: io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
    if path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(refused)
    {
        let _ = fs::remove_file(path);
    }
}

impl Gate {
    async fn accept_all<S>(&self, accept: impl AsyncFn() -> io::Result<S>)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        while let Ok(permit) = Arc::clone(&room).acquire_owned().await {
            match accept().await {
                Ok(stream) => drop(tokio::spawn(self.clone().converse(stream, permit))),
                // Descriptors have run out, or the client has gone already.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }

    async fn converse<S>(self, stream: S, _permit: OwnedSemaphorePermit)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let answer = service_fn(move |request: Request<Incoming>| {
            let gate = self.clone();
            async move { Ok::<_, Infallible>(respond(gate.answer(request).await, &gate.reply_room)) }
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).half_close(true);
        // A broken connection is the client's affair.
        let _ = builder.serve_connection(TokioIo::new(stream), answer).await;
    }

    async fn answer(&self, request: Request<Incoming>) -> Answer {
        let given = (request.headers().get(header::AUTHORIZATION))
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| blake3::hash(token.trim().as_bytes()));
        if self.token.is_some() && given != self.token {
            let message = "the token is missing or wrong; send `Authorization: Bearer TOKEN`";
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
        }
        let name = request.uri().path().trim_start_matches('/');
        if name.is_empty() && request.method() == Method::GET {
            let tools = self.service.tools().map(|tool| {
                json!({"name": tool.name(), "description": tool.description(), "input_schema": tool.schema()})
            });
            return Ok(json!({"name": self.service.name(), "tools": tools.collect::<Vec<_>>()}));
        }
        let tool = self.service.tool(name)?;
        if request.method() != Method::POST {
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "call a tool with POST"));
        }
        let limit = self.service.request_bytes;
        let size = request.body().size_hint().exact().unwrap_or(limit as u64);
        if size > limit as u64 {
            return Err(Refusal::too_large(limit));
        }
        let _room = self.request_room.acquire_many(room_for(size as usize)).await;
        let body = read_body(request.into_body(), limit).await?;
        self.service.call(tool, body).await
    }
}

/// A body that is larger than all the room may have it to itself.
fn room_for(bytes: usize) -> u32 {
    if bytes <= SMALL_BYTES { 0 } else { bytes.min(ROOM_BYTES) as u32 }
}

async fn read_body(body: Incoming, limit: usize) -> Answer<Vec<u8>> {
    match tokio::time::timeout(PATIENCE, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes().into()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(Refusal::too_large(limit)),
        Ok(Err(cause)) => Err(Refusal::malformed(cause)),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request came too slowly")),
    }
}

fn respond(answer: Answer, room: &Arc<Semaphore>) -> Response<Full<Bytes>> {
    let (status, body) = match answer {
        Ok(reply) => (StatusCode::OK, reply),
        Err(refusal) => (refusal.status, json!({"error": refusal.message})),
    };
    let text = format!("{body}\n");
    let Ok(permit) = Arc::clone(room).try_acquire_many_owned(room_for(text.len())) else {
        let message = "too many large replies are unread; read them and ask again";
        return respond(Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, message)), room);
    };
    let mut response =
        Response::new(Full::new(Bytes::from_owner(Outgoing { text, _room: permit })));
    *response.status_mut() = status;
    let advice = match status {
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
        StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, "POST")),
        StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
        _ => None,
    };
    for (name, value) in advice.into_iter().chain([(header::CONTENT_TYPE, "application/json")]) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_reply_keeps_its_room_until_it_is_gone() {
        let room = Arc::new(Semaphore::new(3 * SMALL_BYTES));
        let reply = |bytes| respond(Ok(json!("x".repeat(bytes))), &room);
        let unread = reply(2 * SMALL_BYTES);
        assert_eq!(reply(2 * SMALL_BYTES).status(), StatusCode::TOO_MANY_REQUESTS);
        assert_eq!(reply(10).status(), StatusCode::OK);
        drop(unread);
        assert_eq!(reply(2 * SMALL_BYTES).status(), StatusCode::OK);
    }

    #[test]
    fn only_its_own_socket_goes_with_a_listener() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("s");
        let bind = || Listener::bind(&Address::Socket(path.clone()), None).unwrap();
        let first = bind();
        fs::remove_file(&path).unwrap();
        let second = bind();
        drop(first);
        assert!(path.exists());
        drop(second);
        assert!(!path.exists());

        let third = bind();
        fs::remove_file(&path).and_then(|()| fs::write(&path, "mine")).unwrap();
        drop(third);
        assert_eq!(fs::read(&path).unwrap(), b"mine");
    }

    #[test]
    fn an_empty_token_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let bound = Listener::bind(&Address::Socket(folder.path().join("s")), Some(String::new()));
        assert!(bound.err().unwrap().to_string().contains("token is empty"));
    }
}
