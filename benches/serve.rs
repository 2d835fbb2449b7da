//! What a query through the stand-in costs beside a spawn of the native program, and whether
//! `serve` holds many clients with no error and no growth.
//!
//! `cargo bench --bench serve [-- ORACLE NATIVE ARGS…]`. The default is the sample and its C
//! source, built with `cc`. `SOAK_SECONDS` changes how long the clients keep asking.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_mirrorfuzz");
const INPUT: &str = "{\"a\": [1, 2, 3]}\n";
const TOKEN: &str = "bench";
const PAIRS: usize = 300;
const CLIENTS: usize = 64;
const SAMPLES: u32 = 6;

/// It is killed when the benchmark ends, however it ends.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let place = |name: &str| scratch.path().join(name).to_str().unwrap().to_owned();
    let mut words = env::args().skip(1).filter(|word| word != "--bench");
    let oracle = words.next().unwrap_or_else(|| "sample".into());
    let native = words.next().unwrap_or_else(|| {
        let source =
            concat!(env!("CARGO_MANIFEST_DIR"), "/reference-programs/sample/reference/sample.c");
        output("cc", &["-O2", source, "-o", &place("native")]);
        place("native")
    });
    let args: Vec<String> = words.collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let case = json!({"args": args, "stdin": INPUT}).to_string();
    let (cases, suite) = (place("cases.jsonl"), place("suite"));
    fs::write(&cases, &case).unwrap();
    output(BINARY, &["import", &cases, "--oracle", &oracle, "-o", &suite]);
    output(BINARY, &["task", &suite, "-o", &place("task")]);
    let stand_in = fs::read_dir(place("task/bin")).unwrap().next().unwrap().unwrap().path();

    let log = place("log");
    let socket = ["--socket", &place("task/reference.sock"), "--query-log", &log];
    let (server, _) = start(&suite, &oracle, &socket);
    compare(Path::new(&native), &stand_in, &args);
    drop(server);

    let (server, address) = start(&suite, &oracle, &["--port", "0"]);
    let seconds = env::var("SOAK_SECONDS").map_or(60, |text| text.parse().unwrap());
    soak(&server, address.trim_start_matches("http://"), &case, Duration::from_secs(seconds));
}

fn output(program: impl AsRef<Path>, args: &[&str]) -> Vec<u8> {
    let mut command = Command::new(program.as_ref());
    command.args(args).env("MIRRORFUZZ_TOKEN", TOKEN).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(INPUT.as_bytes());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}");
    output.stdout
}

fn start(suite: &str, oracle: &str, flags: &[&str]) -> (Server, String) {
    let mut command = Command::new(BINARY);
    command.args(["serve", suite, "--oracle", oracle, "--json"]).args(flags);
    command.env("MIRRORFUZZ_TOKEN", TOKEN).stdout(Stdio::piped());
    let mut server = Server(command.spawn().unwrap());
    let mut line = String::new();
    BufReader::new(server.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
    (server, serde_json::from_str::<Value>(&line).unwrap()["address"].as_str().unwrap().into())
}

/// The two take turns, so that a busy moment falls on both alike.
fn compare(native: &Path, stand_in: &Path, args: &[&str]) {
    let expected = output(native, args);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..PAIRS {
        for (program, times) in [native, stand_in].into_iter().zip(&mut times) {
            let started = Instant::now();
            assert_eq!(output(program, args), expected);
            times.push(started.elapsed());
        }
    }
    let [native, stand_in] = times.map(|mut times| {
        times.sort();
        times[PAIRS / 2]
    });
    println!(
        "the median of {PAIRS} calls: native {native:.2?}, stand-in {stand_in:.2?}, {:.2} times",
        stand_in.div_duration_f64(native)
    );
}

fn soak(server: &Server, address: &str, case: &str, time: Duration) {
    let request = format!(
        "POST /run_reference HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {}\r\n\r\n{case}",
        case.len()
    );
    let connect = || BufReader::new(TcpStream::connect(address).unwrap());
    let expected = ask(&mut connect(), &request);
    let end = Instant::now() + time;
    let client = || {
        let mut stream = connect();
        let answers = std::iter::repeat_with(|| ask(&mut stream, &request));
        answers.take_while(|_| Instant::now() < end).inspect(|it| assert_eq!(*it, expected)).count()
    };
    let (answers, memory) = thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|_| scope.spawn(client)).collect();
        let sample = |_| {
            thread::sleep(time / SAMPLES);
            resident_kib(server)
        };
        let memory: Vec<String> = (0..SAMPLES).map(sample).collect();
        (clients.into_iter().map(|client| client.join().unwrap()).sum::<usize>(), memory)
    });
    println!("{CLIENTS} clients for {time:?}: {answers} answers, none wrong");
    println!("the server's memory in KiB, every {:?}: {}", time / SAMPLES, memory.join(", "));
}

/// One request on a connection that is kept open.
fn ask(stream: &mut BufReader<TcpStream>, request: &str) -> Vec<u8> {
    stream.get_mut().write_all(request.as_bytes()).unwrap();
    let lines = stream.by_ref().lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    assert_eq!(head[0], "HTTP/1.1 200 OK");
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    body
}

fn resident_kib(server: &Server) -> String {
    let status = fs::read_to_string(format!("/proc/{}/status", server.0.id())).unwrap_or_default();
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    size.map_or("unknown", |size| size.trim_end_matches("kB").trim()).into()
}
