//! Tells archives and compressed streams by their first bytes, whatever their names, and decodes them.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Cursor, Read};

use bzip2::bufread::{BzDecoder, MultiBzDecoder};
use flate2::bufread::{DeflateDecoder, GzDecoder, MultiGzDecoder, ZlibDecoder};
use liblzma::bufread::XzDecoder;

/// How much of a file tells what it is: a tarball has its mark at byte 257.
pub(super) const HEAD: u64 = 512;

/// The memory that a decoder of zstd or xz may ask for, as a power of two. It is zstd's own default.
const WINDOW_LOG: u32 = 27;

pub type Stream<'a> = Box<dyn Read + Send + 'a>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Gzip,
    Zlib,
    Bzip2,
    Xz,
    Zstd,
    Zip,
    /// It has no mark, so it is never recognized. A caller may guess where it starts.
    Deflate,
    Tar,
    Ar,
    /// One that we can name, but not read.
    Unsupported(&'static str),
}

impl Format {
    /// The format of a file that begins with `head`.
    pub fn of(head: &[u8]) -> Option<Self> {
        // The mark of zlib is too weak for this: a text may begin with `x^`.
        Self::of_stream(head).filter(|format| *format != Self::Zlib).or(match head {
            _ if head.get(257..262) == Some(b"ustar") => Some(Self::Tar),
            _ if head.starts_with(b"!<arch>\n") => Some(Self::Ar),
            [b'P', b'A', b'R', b'1', ..] => Some(Self::Unsupported("Parquet")),
            [0x04, 0x22, 0x4d, 0x18, ..] => Some(Self::Unsupported("LZ4")),
            [b'7', b'z', 0xbc, 0xaf, ..] => Some(Self::Unsupported("7z")),
            _ => None,
        })
    }

    fn of_stream(bytes: &[u8]) -> Option<Self> {
        Some(match bytes {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Self::Zlib,
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Self::Bzip2,
            // The second is the older `.lzma`.
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] | [0x5d, 0, 0, 0x80, 0, ..] => Self::Xz,
            // The second is a frame to be skipped, with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            _ => return None,
        })
    }

    /// The offsets in `bytes` at which a compressed stream seems to start, at `most` for each format.
    pub fn streams_in(bytes: &[u8], most: usize) -> BTreeMap<Self, Vec<usize>> {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for offset in 0..bytes.len() {
            if let Some(format) = Self::of_stream(&bytes[offset..]) {
                let offsets = found.entry(format).or_default();
                offsets.extend((offsets.len() < most).then_some(offset));
            }
        }
        found
    }

    /// Decodes the one stream, or member of a zip, with which `bytes` start, whatever follows it.
    pub fn first_stream(self, bytes: &[u8]) -> Option<Stream<'_>> {
        Some(match self {
            Self::Gzip => Box::new(GzDecoder::new(bytes)),
            Self::Zlib => Box::new(ZlibDecoder::new(bytes)),
            Self::Bzip2 => Box::new(BzDecoder::new(bytes)),
            Self::Xz => {
                let decoder = liblzma::stream::Stream::new_auto_decoder(1 << WINDOW_LOG, 0);
                Box::new(XzDecoder::new_stream(bytes, decoder.ok()?))
            }
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(bytes).ok()?.single_frame()),
            Self::Zip => {
                // A member's header ends with the lengths of its name and of its extra field.
                let length = |at| Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
                let start = 30 + usize::from(length(26)?) + usize::from(length(28)?);
                Box::new(DeflateDecoder::new(bytes.get(start..)?))
            }
            Self::Deflate => Box::new(DeflateDecoder::new(bytes)),
            Self::Tar | Self::Ar | Self::Unsupported(_) => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zlib => "zlib",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
            Self::Zip => "zip",
            Self::Deflate => "deflate",
            Self::Tar => "tar",
            Self::Ar => "ar",
            Self::Unsupported(name) => name,
        }
    }

    pub(crate) fn is_compression(self) -> bool {
        matches!(self, Self::Gzip | Self::Bzip2 | Self::Xz | Self::Zstd)
    }
}

/// What `stream` holds, with any compression undone.
pub(crate) fn decompressed<'a>(stream: impl Read + Send + 'a) -> io::Result<Stream<'a>> {
    Ok(decompressed_with(stream, WINDOW_LOG)?.1)
}

/// The format of `stream`, and what it holds. For zstd, 2 to the power of `window_log` bytes may be used.
pub fn decompressed_with<'a>(
    mut stream: impl Read + Send + 'a,
    window_log: u32,
) -> io::Result<(Option<Format>, Stream<'a>)> {
    let mut head = Vec::new();
    stream.by_ref().take(HEAD).read_to_end(&mut head)?;
    let format = Format::of(&head);
    let stream = BufReader::with_capacity(32 << 10, Cursor::new(head).chain(stream));
    let plain: Stream<'a> = match format {
        Some(Format::Gzip) => Box::new(MultiGzDecoder::new(stream)),
        Some(Format::Bzip2) => Box::new(MultiBzDecoder::new(stream)),
        Some(Format::Xz) => Box::new(XzDecoder::new_multi_decoder(stream)),
        Some(Format::Zstd) => {
            let mut decoder = zstd::Decoder::with_buffer(stream)?;
            decoder.window_log_max(window_log)?;
            Box::new(decoder)
        }
        _ => Box::new(stream),
    };
    Ok((format, plain))
}
