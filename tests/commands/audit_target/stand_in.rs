//! A server on the loopback address that stands in for a model, and for its server's faults.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub number: usize,
    pub arrived: Instant,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

pub enum Response {
    /// A status, header lines that each end in CRLF, and a body.
    Whole(u16, String, String),
    /// Exactly these bytes, and then the connection closes.
    Raw(&'static str),
    /// Nothing, until the client gives up.
    Silence,
}

pub struct StandIn {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl StandIn {
    pub fn start(respond: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = Arc::clone(&requests);
        thread::spawn(move || {
            thread::scope(|scope| {
                for stream in listener.incoming().flatten() {
                    scope.spawn(|| serve(stream, &log, &respond));
                }
            })
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(mut stream: TcpStream, log: &Mutex<Vec<Request>>, respond: &dyn Fn(&Request) -> Response) {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let fields = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> =
        fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let body = reader.take(headers["content-length"].parse().unwrap());
    let body = serde_json::from_reader(body).unwrap();
    let path = head[0].split(' ').nth(1).unwrap().to_owned();
    let request = {
        let mut log = log.lock().unwrap();
        let request = Request { number: log.len(), arrived: Instant::now(), path, headers, body };
        log.push(request.clone());
        request
    };
    // The client may have gone, which is its right.
    let _ = match respond(&request) {
        Response::Whole(status, headers, body) => write!(
            stream,
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
            body.len()
        ),
        Response::Raw(bytes) => stream.write_all(bytes.as_bytes()),
        Response::Silence => stream.read(&mut [0]).map(drop),
    };
}

impl Request {
    pub fn prompt(&self) -> &str {
        self.body["messages"][0]["content"].as_str().unwrap()
    }

    /// A reply in the API that the request's path belongs to; `reason` is in that API's words.
    pub fn reply(&self, text: &str, reason: Option<&str>) -> Response {
        let body = if self.path.contains("/messages") {
            json!({
                "type": "message", "role": "assistant", "stop_reason": reason.unwrap_or("end_turn"),
                "content": [
                    { "type": "thinking", "thinking": "```\nint draft;\n```", "signature": "" },
                    { "type": "text", "text": text },
                ],
                "usage": { "input_tokens": 10, "output_tokens": 20 },
            })
        } else {
            let message = json!({ "role": "assistant", "content": text, "refusal": null });
            json!({
                "object": "chat.completion",
                "choices": [{ "index": 0, "finish_reason": reason.unwrap_or("stop"), "message": message }],
                "usage": { "prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 30 },
            })
        };
        Response::Whole(200, String::new(), body.to_string())
    }
}

pub fn error(status: u16, headers: &str, message: &str) -> Response {
    let body = json!({ "type": "error", "error": { "type": "api_error", "message": message } });
    Response::Whole(status, headers.to_owned(), body.to_string())
}
