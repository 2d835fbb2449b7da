//! Takes the place of mail-auth's DNS-over-HTTPS client, and answers from a list of records.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use super::{DNS_RCODE_NXDOMAIN, DnsEntry, QueryError, QueryResult, ToReverseName};
use crate::authenticator::DEFAULT_MAX_NEGATIVE_TTL;
use crate::{DnsError, Error, Instant, MessageAuthenticator};

/// The records of a zone file, each under its name. The crate knows its resolver by this name.
#[derive(Clone)]
pub struct DohResolver(Vec<(String, Record)>);

#[derive(Clone)]
enum Record {
    Txt(String),
    A(Ipv4Addr),
    Aaaa(Ipv6Addr),
    Mx(u16, Box<str>),
    Ptr(Box<str>),
    ServerFailure,
}

fn absolute(name: &str) -> String {
    format!("{}.", name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase())
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    (word, rest.trim_ascii_start())
}

fn parse(line: &str) -> Option<(String, Record)> {
    let (name, rest) = first_word(line);
    let record = match first_word(rest) {
        ("TXT", text) => Record::Txt(text.to_owned()),
        ("A", address) => Record::A(address.parse().ok()?),
        ("AAAA", address) => Record::Aaaa(address.parse().ok()?),
        ("MX", rest) => match first_word(rest) {
            (_, "") => return None,
            (preference, host) => Record::Mx(preference.parse().ok()?, absolute(host).into()),
        },
        ("PTR", host) if !host.is_empty() => Record::Ptr(absolute(host).into()),
        ("SERVFAIL", "") => Record::ServerFailure,
        _ => return None,
    };
    Some((absolute(name), record))
}

impl MessageAuthenticator {
    /// Answers from the text of a zone file. A line that is no record is passed over.
    pub fn from_zone(zone: &str) -> Self {
        let records = zone.lines().filter_map(|line| parse(line.trim_ascii())).collect();
        Self { resolver: DohResolver(records), max_negative_ttl: DEFAULT_MAX_NEGATIVE_TTL }
    }

    fn answer<T, All>(&self, name: &str, pick: fn(&Record) -> Option<T>) -> QueryResult<All>
    where
        All: FromIterator<T>,
    {
        let name = absolute(name);
        let records = || self.resolver.0.iter().filter(|it| it.0 == name).map(|it| &it.1);
        if records().any(|record| matches!(record, Record::ServerFailure)) {
            return Err(Error::Dns(DnsError::Resolver("SERVFAIL".to_owned())).into());
        }
        if records().find_map(pick).is_none() {
            let code = if records().next().is_none() { DNS_RCODE_NXDOMAIN } else { 0 };
            return Err(QueryError::NotFound { code, negative_ttl: None });
        }
        Ok(DnsEntry { entry: records().filter_map(pick).collect(), expires: Instant::now() })
    }

    pub(crate) async fn query_txt(&self, name: &str) -> QueryResult<Vec<Vec<u8>>> {
        self.answer(name, |record| match record {
            Record::Txt(text) => Some(text.clone().into_bytes()),
            _ => None,
        })
    }

    pub(crate) async fn query_mx(&self, name: &str) -> QueryResult<Vec<(u16, Box<str>)>> {
        self.answer(name, |record| match record {
            Record::Mx(preference, host) => Some((*preference, host.clone())),
            _ => None,
        })
    }

    pub(crate) async fn query_ipv4(&self, name: &str) -> QueryResult<Arc<[Ipv4Addr]>> {
        self.answer(name, |record| match record {
            Record::A(address) => Some(*address),
            _ => None,
        })
    }

    pub(crate) async fn query_ipv6(&self, name: &str) -> QueryResult<Arc<[Ipv6Addr]>> {
        self.answer(name, |record| match record {
            Record::Aaaa(address) => Some(*address),
            _ => None,
        })
    }

    pub(crate) async fn query_ptr(&self, address: IpAddr) -> QueryResult<Arc<[Box<str>]>> {
        let tree = if address.is_ipv4() { "in-addr" } else { "ip6" };
        self.answer(&format!("{}.{tree}.arpa", address.to_reverse_name()), |record| match record {
            Record::Ptr(host) => Some(host.clone()),
            _ => None,
        })
    }

    pub(crate) async fn query_exists(&self, name: &str) -> crate::Result<bool> {
        let address =
            |record: &Record| matches!(record, Record::A(_) | Record::Aaaa(_)).then_some(());
        match self.answer::<(), ()>(name, address) {
            Ok(_) => Ok(true),
            Err(QueryError::NotFound { .. }) => Ok(false),
            Err(QueryError::Other(error)) => Err(error),
        }
    }
}
