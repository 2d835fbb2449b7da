//! A running `serve`, and the least HTTP client that can ask it.
// Each test file uses a different part of this module.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::Scratch;

/// It is killed when the test ends.
pub struct Server {
    pub process: Child,
    pub address: String,
    pub token: Option<String>,
    socket: PathBuf,
}

pub trait Stream: Read + Write {}
impl<S: Read + Write> Stream for S {}

impl Server {
    /// Runs `serve` on a line of words, and waits until it listens.
    pub fn start(scratch: &Scratch, line: &str) -> Self {
        let mut command = scratch.command();
        command.args(["serve", "--json"]).args(line.split_whitespace()).stdout(Stdio::piped());
        let mut process = command.env_remove("MIRRORFUZZ_TOKEN").spawn().unwrap();
        let mut first = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut first).unwrap();
        let said: Value = serde_json::from_str(&first).expect("the server did not start");
        let address = said["address"].as_str().unwrap().to_owned();
        let token = said["token"].as_str().map(String::from);
        Self { process, socket: scratch.path(&address), address, token }
    }

    pub fn connect(&self) -> Box<dyn Stream> {
        match self.address.strip_prefix("http://") {
            Some(port) => Box::new(TcpStream::connect(port).unwrap()),
            None => Box::new(UnixStream::connect(&self.socket).unwrap()),
        }
    }

    /// Sends a request, and leaves its answer to be read.
    pub fn begin(&self, tool: &str, body: impl ToString) -> Box<dyn Stream> {
        let body = body.to_string();
        let token = self.token.as_deref().unwrap_or("none");
        let request = format!(
            "POST /{tool} HTTP/1.1\r\nConnection: close\r\nAuthorization: Bearer {token}\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = self.connect();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    pub fn post(&self, tool: &str, body: impl ToString) -> (u16, Value) {
        finish(self.begin(tool, body))
    }

    #[track_caller]
    pub fn ask(&self, tool: &str, body: Value) -> Value {
        let (status, reply) = self.post(tool, body);
        assert_eq!(status, 200, "{reply}");
        reply
    }

    #[track_caller]
    pub fn refuses(&self, tool: &str, body: impl ToString, status: u16, words: &str) {
        let (got, reply) = self.post(tool, body);
        assert_eq!(got, status, "{reply}");
        assert!(reply["error"].as_str().unwrap().contains(words), "{reply}");
    }
}

/// The status and the JSON of the answer that comes on `stream`.
pub fn finish(mut stream: Box<dyn Stream>) -> (u16, Value) {
    let mut response = Vec::new();
    // A server that has not read all of a request resets the connection after its answer.
    let _ = stream.read_to_end(&mut response);
    let (head, body) = str::from_utf8(&response).unwrap().split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Every file below `folder` that holds `needle`, in its name or its contents.
pub fn files_with(scratch: &Scratch, folder: &str, needle: &[u8]) -> Vec<String> {
    let holds = |bytes: &[u8]| memchr::memmem::find(bytes, needle).is_some();
    let tree = mirrorfuzz_suite::tree::read_folder(&scratch.path(folder)).unwrap();
    let found = tree.iter().filter(|(path, entry)| holds(path.as_bytes()) || holds(entry.bytes()));
    found.map(|(path, _)| path.to_string()).collect()
}

/// The seed that [`give_seed`] records.
pub const SEED: &str = "271828182845904523536";

/// Makes the suite `s` say that it was minted from [`SEED`].
pub fn give_seed(scratch: &Scratch) {
    let manifest = scratch.read("s/suite.toml");
    scratch.write("s/suite.toml", format!("{manifest}\n[minting]\nseed = \"{SEED}\"\n"));
}

/// Makes a sample, such as `sample-buggy`, the submission in `folder`.
pub fn hand_in(scratch: &Scratch, folder: &str, sample: &str) {
    scratch.write(
        &format!("{folder}/executable"),
        mirrorfuzz_programs::sample::module(sample).unwrap(),
    );
}
