//! The address that requests go to.

use std::net::IpAddr;

use mirrorfuzz_suite::{Error, Result};
use ureq::http::Uri;

use super::Api;

pub(super) struct Endpoint {
    /// The whole address. Its query may hold a key, so it is never shown or stored.
    pub url: String,
    /// The address without its query.
    pub shown: String,
    /// Whether this is the server of the API's maker.
    pub official: bool,
    pub loopback: bool,
    pub encrypted: bool,
}

impl Endpoint {
    /// Takes a base address as the maker's own library does, but also with or without `/v1`, and
    /// with the route already on it.
    pub fn new(api: Api, base: Option<&str>) -> Result<Self> {
        let (official_host, route) = match api {
            Api::OpenAi => ("api.openai.com", "/chat/completions"),
            Api::Anthropic => ("api.anthropic.com", "/messages"),
        };
        let base = base.map_or_else(|| format!("https://{official_host}"), |it| it.trim().into());
        let malformed =
            || Error::bad_input("the base URL is not an address such as http://localhost:8080/v1");
        let uri: Uri = base.parse().map_err(|_| malformed())?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(malformed());
        };
        if authority.as_str().contains('@') {
            return Err(Error::bad_input(format!(
                "the base URL holds a user name or password; put the key in {}",
                api.key_variable()
            )));
        }
        let path = uri.path().trim_end_matches('/');
        let (path, complete) = path.strip_suffix(route).map_or((path, false), |path| (path, true));
        let lacks_version = match api {
            Api::OpenAi => path.is_empty(),
            Api::Anthropic => !path.ends_with("/v1"),
        };
        let version = if lacks_version && !complete { "/v1" } else { "" };
        let shown = format!("{scheme}://{authority}{path}{version}{route}");
        let host = authority.host().trim_matches(['[', ']']);
        Ok(Self {
            url: uri.query().map_or_else(|| shown.clone(), |query| format!("{shown}?{query}")),
            shown,
            official: host == official_host,
            loopback: host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
            encrypted: scheme == "https",
        })
    }

    /// Fails if a request with this key could not succeed.
    pub fn check_key(&self, api: Api, key: Option<&str>) -> Result<()> {
        match key {
            None if self.official => Err(Error::bad_input(format!(
                "{} needs a key; set {}, or name another server with --base-url",
                self.shown,
                api.key_variable()
            ))),
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(Error::bad_input(
                "the API key holds a space, or a character that a request cannot carry",
            )),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_is_completed_however_much_of_it_is_given() {
        let shown = |api, base| Endpoint::new(api, base).unwrap().shown;
        assert_eq!(shown(Api::OpenAi, None), "https://api.openai.com/v1/chat/completions");
        assert_eq!(shown(Api::Anthropic, None), "https://api.anthropic.com/v1/messages");
        for base in ["http://h:1", "http://h:1/v1/", "http://h:1/v1/chat/completions?key=secret"] {
            assert_eq!(shown(Api::OpenAi, Some(base)), "http://h:1/v1/chat/completions");
        }
        assert_eq!(shown(Api::OpenAi, Some("http://h/v2")), "http://h/v2/chat/completions");
        for base in ["http://h/a", "http://h/a/v1", "http://h/a/v1/messages"] {
            assert_eq!(shown(Api::Anthropic, Some(base)), "http://h/a/v1/messages");
        }
    }

    #[test]
    fn a_bad_address_is_refused_without_being_repeated() {
        for base in ["secret:8080", "ftp://secret", "http://me:secret@h", "http://a b/secret", ""] {
            let error = Endpoint::new(Api::OpenAi, Some(base)).err().unwrap();
            assert!(!error.to_string().contains("secret"));
        }
    }

    #[test]
    fn only_the_makers_server_demands_a_key() {
        let check =
            |base, key| Endpoint::new(Api::OpenAi, base).unwrap().check_key(Api::OpenAi, key);
        assert!(check(None, None).unwrap_err().to_string().contains("OPENAI_API_KEY"));
        assert!(check(None, Some("sk-1")).is_ok() && check(Some("http://h"), None).is_ok());
        assert!(check(None, Some("sk-1\nX: y")).is_err());
    }
}
