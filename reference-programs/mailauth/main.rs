//! A command line for the mail-auth crate. `usage.md` describes it.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::pin::pin;
use std::process::ExitCode;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{env, fs};

use mail_auth::arc::ArcSealer;
use mail_auth::crypto::{DkimKey, Ed25519Key, RsaKey, Sha256};
use mail_auth::dkim::{Canonicalization, DkimSigner};
use mail_auth::dmarc::verify::DmarcParameters;
use mail_auth::headers::HeaderWriter;
use mail_auth::spf::verify::SpfParameters;
use mail_auth::{AuthenticatedMessage, AuthenticationResults, MessageAuthenticator, ReceivedSpf};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;

const HELP: &str = "\
Usage: mailauth COMMAND [OPTIONS] [MESSAGE]

Commands:
  spf-verify    Check whether a host may send for a domain
  iprev-verify  Check a host's reverse DNS
  dkim-verify   Check a message's DKIM signatures
  arc-verify    Check a message's ARC chain
  dmarc-verify  Check SPF and DKIM, and apply the author's DMARC policy
  dkim-sign     Print a DKIM signature for a message
  arc-seal      Print the next ARC set for a message

Options:
      --dns <FILE>           The zone file that answers every query
      --ip <ADDRESS>         The client's address [default: 127.0.0.1]
      --helo <DOMAIN>        The name that the client gave [default: localhost]
      --sender <ADDRESS>     The envelope's sender
      --hostname <DOMAIN>    The name of the host that checks [default: localhost]
      --time <SECONDS>       The time, counted from 1970 [default: 1704067200]
      --key <FILE>           The private key, RSA or Ed25519, as PEM
      --domain <DOMAIN>      The signer's domain
      --selector <NAME>      The key's selector [default: default]
      --headers <LIST>       The headers to sign, with colons between [default: From:To:Subject]
      --header-canon <MODE>  [default: relaxed] [possible values: simple, relaxed]
      --body-canon <MODE>    [default: relaxed] [possible values: simple, relaxed]
      --expire <SECONDS>     How long the signature lasts
      --identity <ADDRESS>   The i= tag of a DKIM signature
      --body-length          Add the l= tag
      --report               Add r=y to a DKIM signature
  -h, --help                 Print help
";

const WITH_VALUE: &str = "--dns --ip --helo --sender --hostname --key --domain --selector \
                          --headers --header-canon --body-canon --expire --identity --time";

enum Failure {
    Usage(String),
    Input(String),
}

type Result<T> = std::result::Result<T, Failure>;

#[derive(Default)]
struct Args {
    options: BTreeMap<String, String>,
    operands: Vec<String>,
}

impl Args {
    fn parse() -> Result<Self> {
        let mut args = Self::default();
        let mut words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        while let Some(word) = words.next() {
            let (name, joined) =
                word.split_once('=').map_or((&*word, None), |it| (it.0, Some(it.1)));
            if WITH_VALUE.split(' ').any(|option| option == name) && !name.is_empty() {
                let value = joined.map(str::to_owned).or_else(|| words.next());
                let value = value.ok_or_else(|| Failure::Usage(format!("{name} needs a value")))?;
                args.options.insert(name.to_owned(), value);
            } else if matches!(&*word, "--body-length" | "--report" | "--help" | "-h") {
                args.options.insert(word, String::new());
            } else if word.starts_with('-') && word != "-" {
                return Err(Failure::Usage(format!("unknown option {word}")));
            } else {
                args.operands.push(word);
            }
        }
        Ok(args)
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }

    fn has(&self, name: &str) -> bool {
        self.options.contains_key(name)
    }

    fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| Failure::Usage(format!("{name} is required")))
    }

    fn ip(&self) -> Result<IpAddr> {
        self.get("--ip").unwrap_or("127.0.0.1").parse().map_err(|_| invalid("--ip"))
    }

    fn helo(&self) -> &str {
        self.get("--helo").unwrap_or("localhost")
    }

    fn hostname(&self) -> &str {
        self.get("--hostname").unwrap_or("localhost")
    }

    fn envelope(&self) -> Result<SpfParameters<'_>> {
        Ok(match self.get("--sender") {
            Some(sender) => {
                SpfParameters::mail_from(self.ip()?, self.helo(), self.hostname(), sender)
            }
            None => SpfParameters::helo(self.ip()?, self.helo(), self.hostname()),
        })
    }

    fn canonicalization(&self, name: &str) -> Result<Canonicalization> {
        match self.get(name) {
            None | Some("relaxed") => Ok(Canonicalization::Relaxed),
            Some("simple") => Ok(Canonicalization::Simple),
            Some(_) => Err(invalid(name)),
        }
    }

    fn seconds(&self, name: &str, default: u32) -> Result<u64> {
        self.get(name).map_or(Ok(default), str::parse).map(u64::from).map_err(|_| invalid(name))
    }

    fn dns(&self) -> Result<MessageAuthenticator> {
        let zone = self.get("--dns").map(read).transpose()?.unwrap_or_default();
        Ok(MessageAuthenticator::from_zone(&String::from_utf8_lossy(&zone)))
    }

    fn key(&self) -> Result<DkimKey> {
        let path = self.required("--key")?;
        let key = PrivateKeyDer::from_pem_slice(&read(path)?).ok().and_then(|der| {
            let ed25519 = Ed25519Key::from_pkcs8_der(der.secret_der()).map(DkimKey::from);
            ed25519.or_else(|_| RsaKey::<Sha256>::from_key_der(der).map(DkimKey::from)).ok()
        });
        key.ok_or_else(|| Failure::Input(format!("{path} holds no private key")))
    }

    fn message(&self) -> Result<Vec<u8>> {
        if let Some(path) = self.operands.get(1).filter(|path| *path != "-") {
            return read(path);
        }
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map_err(|_| Failure::Input("cannot read -".into()))?;
        Ok(bytes)
    }
}

fn invalid(option: &str) -> Failure {
    Failure::Usage(format!("invalid value for {option}"))
}

fn read(path: &str) -> Result<Vec<u8>> {
    fs::read(path).map_err(|_| Failure::Input(format!("cannot read {path}")))
}

fn parse(bytes: &[u8]) -> Result<AuthenticatedMessage<'_>> {
    AuthenticatedMessage::parse(bytes)
        .ok_or_else(|| Failure::Input("the message has no headers".into()))
}

/// No query waits for anything, so one poll is enough.
fn finish<T>(work: impl Future<Output = T>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a query waited"),
    }
}

fn line(name: &str, value: Option<&str>) -> String {
    value.map(|value| format!("{name}: {value}\r\n")).unwrap_or_default()
}

/// Sets what DKIM's signer and ARC's sealer have in common, though they share no trait.
macro_rules! signer {
    ($kind:ident, $args:ident) => {{
        let domain = $args.required("--domain")?;
        let header = $args.canonicalization("--header-canon")?;
        let body = $args.canonicalization("--body-canon")?;
        let lifetime = Duration::from_secs($args.seconds("--expire", 0)?);
        $kind::from_key($args.key()?)
            .domain(domain)
            .selector($args.get("--selector").unwrap_or("default"))
            .headers($args.get("--headers").unwrap_or("From:To:Subject").split(':'))
            .header_canonicalization(header)
            .body_canonicalization(body)
            .body_length($args.has("--body-length"))
            .expiration(lifetime)
    }};
}

fn run(args: &Args) -> Result<String> {
    if args.has("--help") || args.has("-h") {
        return Ok(HELP.to_owned());
    }
    if args.operands.len() > 2 {
        return Err(Failure::Usage("too many operands".into()));
    }
    let now = args.seconds("--time", 1_704_067_200)?;
    mail_auth::clock::NOW.get_or_init(|| now);
    let results = AuthenticationResults::new(args.hostname());
    match args.operands.first().ok_or_else(|| Failure::Usage("no command".into()))?.as_str() {
        "spf-verify" => {
            let envelope = args.envelope()?;
            let spf = finish(args.dns()?.verify_spf(args.envelope()?));
            Ok(results.with_spf_result(&spf, &envelope).to_header()
                + &ReceivedSpf::new(&spf, &envelope).to_header()
                + &line("Explanation", spf.explanation()))
        }
        "iprev-verify" => {
            let ip = args.ip()?;
            Ok(results.with_iprev_result(&finish(args.dns()?.verify_iprev(ip)), ip).to_header())
        }
        "dkim-verify" => {
            let (dns, bytes) = (args.dns()?, args.message()?);
            let message = parse(&bytes)?;
            let dkim = finish(dns.verify_dkim(&message));
            Ok(results.with_dkim_results(&dkim, message.first_from_address()).to_header())
        }
        "arc-verify" => {
            let (ip, dns, bytes) = (args.ip()?, args.dns()?, args.message()?);
            let message = parse(&bytes)?;
            Ok(results.with_arc_result(&finish(dns.verify_arc(&message)), ip).to_header())
        }
        "dmarc-verify" => {
            let (envelope, dns, bytes) = (args.envelope()?, args.dns()?, args.message()?);
            let message = parse(&bytes)?;
            let dkim = finish(dns.verify_dkim(&message));
            let spf = finish(dns.verify_spf(args.envelope()?));
            let sender = args.get("--sender").and_then(|sender| sender.rsplit_once('@'));
            let domain = sender.map_or(args.helo(), |parts| parts.1);
            let dmarc =
                finish(dns.verify_dmarc(DmarcParameters::new(&message, &dkim, domain, &spf)));
            let results = results.with_dkim_results(&dkim, message.first_from_address());
            Ok(results.with_spf_result(&spf, &envelope).with_dmarc_result(&dmarc).to_header())
        }
        "dkim-sign" => {
            let mut signer = signer!(DkimSigner, args).reporting(args.has("--report"));
            if let Some(identity) = args.get("--identity") {
                signer = signer.identity(identity);
            }
            let signature = signer.sign(&args.message()?);
            Ok(signature
                .map_err(|_| Failure::Input("the message cannot be signed".into()))?
                .to_header())
        }
        "arc-seal" => {
            let ip = args.ip()?;
            let (sealer, dns, bytes) = (signer!(ArcSealer, args), args.dns()?, args.message()?);
            let message = parse(&bytes)?;
            let (dkim, arc) = (finish(dns.verify_dkim(&message)), finish(dns.verify_arc(&message)));
            let results = results.with_dkim_results(&dkim, message.first_from_address());
            let results = results.with_arc_result(&arc, ip);
            let set = sealer.seal(&message, &results, &arc);
            Ok(set.map_err(|_| Failure::Input("the message cannot be sealed".into()))?.to_header())
        }
        command => Err(Failure::Usage(format!("unknown command {command}"))),
    }
}

fn main() -> ExitCode {
    let print = |text: String| {
        let mut out = io::stdout();
        let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
        written.map_err(|_| Failure::Input("cannot write the result".into()))
    };
    let (message, code) = match Args::parse().and_then(|args| run(&args)).and_then(print) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Input(message)) => (message, 1),
        Err(Failure::Usage(message)) => (format!("{message}\nTry 'mailauth --help'."), 2),
    };
    eprintln!("mailauth: {message}");
    ExitCode::from(code)
}
