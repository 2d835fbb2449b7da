//! What every request to another machine shares: the proxy, the trusted roots, and what a failure means.

use std::{env, io};

use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::{Error, Result};
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Proxy, Timeout};

/// In the order in which ureq looks at them.
const PROXY_VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

/// The settings for a client, which goes through the environment's proxy unless it is `direct`.
pub fn config(direct: bool) -> Result<ConfigBuilder<AgentScope>> {
    let config = Agent::config_builder()
        .user_agent(concat!("mirrorfuzz/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    if direct {
        return Ok(config.proxy(None));
    }
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    match PROXY_VARIABLES.into_iter().find(is_set) {
        // ureq would connect without it. The value is not repeated, since it may hold a password.
        Some(name) if Proxy::try_from_env().is_none() => Err(Error::bad_input(format!(
            "{name} is not a proxy's address, such as http://HOST:PORT or socks5h://HOST:PORT"
        ))),
        _ => Ok(config),
    }
}

/// A text whose addresses have lost their users and passwords, for a message or a log.
pub fn without_password(text: &str) -> String {
    pattern(r"://[^/\s]*@").replace_all(text, "://").into_owned()
}

/// Whether no connection could be made, as opposed to one that broke and may work next time.
pub fn is_unreachable(error: &ureq::Error) -> bool {
    use io::ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionReset, Interrupted, TimedOut, UnexpectedEof,
    };
    use ureq::Error::{ConnectProxyFailed, ConnectionFailed, HostNotFound, Io, Rustls, Tls};
    match error {
        // A failed look-up, a bad certificate and a SOCKS proxy's refusal all arrive as `Io`, and
        // have no kind of their own.
        Io(cause) => !matches!(
            cause.kind(),
            BrokenPipe
                | ConnectionAborted
                | ConnectionReset
                | Interrupted
                | TimedOut
                | UnexpectedEof
        ),
        ureq::Error::Timeout(stage) => matches!(stage, Timeout::Resolve | Timeout::Connect),
        HostNotFound | ConnectionFailed | ConnectProxyFailed(_) | Rustls(_) | Tls(_) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_look_up_or_certificate_is_told_from_a_broken_connection() {
        use io::ErrorKind::{
            ConnectionRefused, ConnectionReset, InvalidData, Other, UnexpectedEof,
        };
        let unreachable = |kind: io::ErrorKind| is_unreachable(&ureq::Error::Io(kind.into()));
        assert!([Other, InvalidData, ConnectionRefused].into_iter().all(unreachable));
        assert!(![UnexpectedEof, ConnectionReset].into_iter().any(unreachable));
        assert!(!is_unreachable(&ureq::Error::Timeout(Timeout::Global)));
    }
}
