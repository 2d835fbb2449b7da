//! How bytes, files and maps with bytes for keys are written in JSON.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use mirrorfuzz_oracle::{Entry, RelPath};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::packed::{pack, unpack};
use crate::text::circumstances;

/// Bytes: a string if they are UTF-8, else `{"base64": ...}`.
#[derive(Default)]
pub struct Bytes<B = Vec<u8>>(pub B);

/// What a row says of one path.
#[derive(Clone, Default)]
pub(crate) struct Node<'a> {
    pub contents: Contents<'a>,
    pub mode: Option<u32>,
    pub hard_link: HardLink,
}

#[derive(Clone, Default)]
pub(crate) enum Contents<'a> {
    /// They are those that were there, or those of a hard link's other name.
    #[default]
    Unsaid,
    /// `null`.
    Gone,
    /// Bytes, `{"dir": true}` or `{"link": ...}`.
    Is(Cow<'a, Entry>),
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) enum HardLink {
    #[default]
    Unsaid,
    /// `"hard_link": false`: it is no longer a name of the file that it was.
    Apart,
    To(RelPath),
}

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

impl Node<'_> {
    pub fn has_attributes(&self) -> bool {
        self.mode.is_some() || self.hard_link != HardLink::Unsaid
    }

    fn of(entry: Entry) -> Self {
        Self { contents: Contents::Is(Cow::Owned(entry)), ..Self::default() }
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

impl<T> Packable<T> {
    fn packed(&self, contents: &[u8]) -> Option<String> {
        self.packs.then(|| pack(contents)).flatten().map(|packed| base64(&packed))
    }
}

impl Serialize for Packable<Bytes<&[u8]>> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.packed(self.plain.0) {
            Some(packed) => single(to, "gzip", packed),
            None => self.plain.serialize(to),
        }
    }
}

impl Serialize for Packable<Node<'_>> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Node { contents, mode, hard_link } = &self.plain;
        let entry = match contents {
            Contents::Gone => return to.serialize_none(),
            Contents::Unsaid => None,
            Contents::Is(entry) => Some(&**entry),
        };
        if let (Some(Entry::File(bytes)), false) = (entry, self.plain.has_attributes()) {
            return Packable { plain: Bytes(&bytes[..]), packs: self.packs }.serialize(to);
        }
        let mut map = to.serialize_map(None)?;
        match entry {
            Some(Entry::File(bytes)) => match (self.packed(bytes), str::from_utf8(bytes)) {
                (Some(packed), _) => map.serialize_entry("gzip", &packed)?,
                (None, Ok(text)) => map.serialize_entry("text", text)?,
                (None, Err(_)) => map.serialize_entry("base64", &base64(bytes))?,
            },
            Some(Entry::Dir) => map.serialize_entry("dir", &true)?,
            Some(Entry::Link(target)) => map.serialize_entry("link", &Bytes(&target[..]))?,
            None => {}
        }
        if let Some(mode) = mode {
            map.serialize_entry("mode", &circumstances::mode(*mode))?;
        }
        match hard_link {
            HardLink::Unsaid => {}
            HardLink::Apart => map.serialize_entry("hard_link", &false)?,
            HardLink::To(first) => map.serialize_entry("hard_link", &Bytes(first.as_bytes()))?,
        }
        map.end()
    }
}

/// A variable's name or a path.
trait AsKey {
    fn as_key(&self) -> &[u8];
}

impl AsKey for &[u8] {
    fn as_key(&self) -> &[u8] {
        self
    }
}

impl AsKey for RelPath {
    fn as_key(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl<K: AsKey, V: Serialize> Serialize for Pairs<K, V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let pairs = self.0.iter().map(|(key, value)| (Bytes(key.as_key()), value));
        if self.0.iter().all(|(key, _)| str::from_utf8(key.as_key()).is_ok()) {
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
    text: Option<String>,
    mode: Option<Value>,
    hard_link: Option<Value>,
}

impl Tagged {
    fn node<E: de::Error>(mut self) -> Result<Node<'static>, E> {
        let mode = match self.mode.take() {
            None => None,
            Some(Value::String(text)) => Some(circumstances::parse_mode(&text).map_err(E::custom)?),
            // 420 could be that, or 644 in decimal.
            Some(_) => return Err(E::custom(r#"write a mode in quotes and in octal, as "755""#)),
        };
        let hard_link = match self.hard_link.take() {
            None => HardLink::Unsaid,
            Some(Value::Bool(false)) => HardLink::Apart,
            Some(name) => {
                let name = <Bytes>::deserialize(name)
                    .map_err(|_| E::custom("`hard_link` is the path of the file's other name"))?;
                HardLink::To(RelPath::new(name.0).map_err(E::custom)?)
            }
        };
        let contents = match (self.entry()?, &hard_link) {
            (Some(_), HardLink::To(_)) => {
                return Err(E::custom("a hard link has no contents but those of its other name"));
            }
            (None, HardLink::Unsaid) if mode.is_none() => {
                return Err(E::custom(
                    "expected an object with `text`, `base64`, `dir`, `link` or `hard_link`",
                ));
            }
            (None, _) => Contents::Unsaid,
            (Some(entry), _) => Contents::Is(Cow::Owned(entry)),
        };
        Ok(Node { contents, mode, hard_link })
    }

    fn entry<E: de::Error>(self) -> Result<Option<Entry>, E> {
        let contents = match self {
            Self { base64: Some(text), .. } => from_base64(&text)?,
            Self { gzip: Some(text), .. } => unpack(&from_base64(&text)?).map_err(E::custom)?,
            Self { dir: Some(true), .. } => return Ok(Some(Entry::Dir)),
            Self { link: Some(target), .. } => return Ok(Some(Entry::Link(target.0))),
            Self { format: None, content: None, text, .. } => {
                return Ok(text.map(|text| Entry::File(text.into())));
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
        Ok(Some(Entry::File(contents)))
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node<'static>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a string or {"base64": ...}"#)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Node::of(Entry::File(text.into())))
    }

    // People type `["-n", 5]`. A fraction has no one spelling, so it must be a string.
    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Node { contents: Contents::Gone, ..Node::default() })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Tagged::deserialize(MapAccessDeserializer::new(map))?.node()
    }
}

impl<'de> Deserialize<'de> for Node<'static> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(NodeVisitor)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match from.deserialize_any(NodeVisitor)? {
            node if node.has_attributes() => {
                Err(de::Error::custom("only an entry of `files` has a `mode` or a `hard_link`"))
            }
            Node { contents: Contents::Is(Cow::Owned(Entry::File(bytes))), .. } => Ok(Self(bytes)),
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
