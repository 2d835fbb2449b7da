//! How bytes, files and maps with bytes for keys are written in JSON.

use std::fmt;
use std::marker::PhantomData;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use mirrorfuzz_oracle::Entry;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::packed::{pack, unpack};

/// Bytes: a string if they are UTF-8, else `{"base64": ...}`.
#[derive(Default)]
pub struct Bytes<B = Vec<u8>>(pub B);

/// What stands at a path: bytes, `{"dir": true}` or `{"link": ...}`. Null is nothing.
pub struct Node<E = Entry>(pub Option<E>);

/// A map: an object, or a list of `[key, value]` pairs if some key is not UTF-8.
pub(crate) struct Pairs<K, V>(pub Vec<(K, V)>);

/// Bytes or a file, which with `packs` is written as `{"gzip": ...}` where that pays.
pub(super) struct Packable<T> {
    pub plain: T,
    pub packs: bool,
}

pub fn base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// Takes base64 as tools write it: wrapped in lines or not, padded or not.
fn from_base64<E: de::Error>(text: &str) -> Result<Vec<u8>, E> {
    let mut digits = text.trim_end().trim_end_matches('=').as_bytes().to_vec();
    digits.retain(|byte| !byte.is_ascii_whitespace());
    STANDARD_NO_PAD.decode(digits).map_err(|cause| E::custom(format!("bad base64: {cause}")))
}

fn single<S: Serializer>(to: S, key: &str, value: impl Serialize) -> Result<S::Ok, S::Error> {
    let mut map = to.serialize_map(Some(1))?;
    map.serialize_entry(key, &value)?;
    map.end()
}

impl Packable<Bytes<&[u8]>> {
    pub fn is_empty(&self) -> bool {
        self.plain.0.is_empty()
    }
}

impl<K, V> Pairs<K, V> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K, V> Default for Pairs<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Serialize for Bytes<&[u8]> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(self.0) {
            Ok(text) => to.serialize_str(text),
            Err(_) => single(to, "base64", base64(self.0)),
        }
    }
}

impl Serialize for Node<&Entry> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(Entry::File(contents)) => Bytes(contents.as_slice()).serialize(to),
            Some(Entry::Dir) => single(to, "dir", true),
            Some(Entry::Link(target)) => single(to, "link", Bytes(target.as_slice())),
            None => to.serialize_none(),
        }
    }
}

impl<T: Serialize> Packable<T> {
    fn write<S: Serializer>(&self, contents: &[u8], to: S) -> Result<S::Ok, S::Error> {
        match self.packs.then(|| pack(contents)).flatten() {
            Some(packed) => single(to, "gzip", base64(&packed)),
            None => self.plain.serialize(to),
        }
    }
}

impl Serialize for Packable<Bytes<&[u8]>> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.write(self.plain.0, to)
    }
}

impl Serialize for Packable<Node<&Entry>> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.write(if let Some(Entry::File(contents)) = self.plain.0 { contents } else { &[] }, to)
    }
}

impl<V: Serialize> Serialize for Pairs<&[u8], V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let pairs = self.0.iter().map(|(key, value)| (Bytes(*key), value));
        if self.0.iter().all(|(key, _)| str::from_utf8(key).is_ok()) {
            to.collect_map(pairs)
        } else {
            to.collect_seq(pairs)
        }
    }
}

/// Every object that can stand for a file, MirrorCode's `format` and `content` included.
#[derive(Deserialize)]
struct Tagged {
    base64: Option<String>,
    gzip: Option<String>,
    dir: Option<bool>,
    link: Option<Bytes>,
    format: Option<String>,
    content: Option<String>,
}

impl Tagged {
    fn entry<E: de::Error>(self) -> Result<Entry, E> {
        let contents = match self {
            Self { base64: Some(text), .. } => from_base64(&text)?,
            Self { gzip: Some(text), .. } => unpack(&from_base64(&text)?).map_err(E::custom)?,
            Self { dir: Some(true), .. } => return Ok(Entry::Dir),
            Self { link: Some(target), .. } => return Ok(Entry::Link(target.0)),
            Self { format: None, content: None, .. } => {
                return Err(E::custom("expected an object with `base64`, `dir` or `link`"));
            }
            Self { format, content, .. } => match format.as_deref().unwrap_or("str") {
                "str" => content.unwrap_or_default().into_bytes(),
                "bytes_base64" => from_base64(&content.unwrap_or_default())?,
                "error" => {
                    return Err(E::custom(
                        "a file has the format `error`, so it was not captured and the case cannot \
                         be run; give its contents, or take the row out",
                    ));
                }
                other => {
                    return Err(E::custom(format!(
                        "`{other}` is no file format; expected `str` or `bytes_base64`"
                    )));
                }
            },
        };
        Ok(Entry::File(contents))
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Option<Entry>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a string or {"base64": ...}"#)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(Entry::File(text.into())))
    }

    // People type `["-n", 5]`. A fraction has no one spelling, so it must be a string.
    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Tagged::deserialize(MapAccessDeserializer::new(map))?.entry().map(Some)
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(NodeVisitor).map(Self)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match from.deserialize_any(NodeVisitor)? {
            Some(Entry::File(bytes)) => Ok(Self(bytes)),
            _ => Err(de::Error::custom(r#"expected a string or {"base64": ...}"#)),
        }
    }
}

struct PairsVisitor<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for PairsVisitor<V> {
    type Value = Vec<(Bytes, V)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object, or a list of [name, value] pairs")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect()
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Pairs<Bytes, V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(PairsVisitor(PhantomData)).map(Self)
    }
}
