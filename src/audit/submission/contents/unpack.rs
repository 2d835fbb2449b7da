//! Peels encodings and compression off a layer, again and again, within a budget.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use liblzma::bufread::XzDecoder;
use liblzma::stream::Stream;
use memchr::memmem;
use rustc_hash::FxHashSet;

use super::super::texts::digest;
use super::Layer;
use super::encodings::ENCODINGS;

/// The most encodings that are peeled off one on top of another.
const DEEPEST: usize = 4;

/// The most bytes that unpacking may add, since a submission can hold a compression bomb.
const BUDGET: usize = 512 << 20;

/// Fewer bytes than this hide nothing.
const SMALLEST: usize = 8;

/// The most streams of one kind that are tried in one layer, since each try costs a decoder.
const MOST_STREAMS: usize = 20_000;

type Decoder = for<'a> fn(&'a [u8]) -> Option<Box<dyn Read + 'a>>;

/// Each kind of compressed stream, with the bytes that it starts with.
const STREAMS: [(&str, &[&[u8]], Decoder); 6] = [
    ("gzip", &[b"\x1f\x8b\x08"], |bytes| Some(Box::new(GzDecoder::new(bytes)))),
    ("zlib", &[b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda"], |bytes| {
        Some(Box::new(ZlibDecoder::new(bytes)))
    }),
    ("bzip2", &[b"BZh"], |bytes| Some(Box::new(bzip2::bufread::BzDecoder::new(bytes)))),
    ("xz", &[b"\xfd7zXZ\0", b"\x5d\0\0\x80\0"], |bytes| {
        Some(Box::new(XzDecoder::new_stream(bytes, Stream::new_auto_decoder(128 << 20, 0).ok()?)))
    }),
    ("zstd", &[b"\x28\xb5\x2f\xfd"], |bytes| {
        Some(Box::new(zstd::Decoder::with_buffer(bytes).ok()?.single_frame()))
    }),
    ("zip", &[b"PK\x03\x04"], |bytes| {
        // A member's header ends with the lengths of its name and of its extra field.
        let length =
            |at: usize| Some(usize::from(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?)));
        deflate(bytes.get(30 + length(26)? + length(28)?..)?)
    }),
];

fn deflate(bytes: &[u8]) -> Option<Box<dyn Read + '_>> {
    Some(Box::new(DeflateDecoder::new(bytes)))
}

/// Collects layers, each content once.
pub(super) struct Unpacker {
    layers: Vec<Layer>,
    seen: FxHashSet<u64>,
    budget: usize,
}

impl Default for Unpacker {
    fn default() -> Self {
        Self { layers: Vec::new(), seen: FxHashSet::default(), budget: BUDGET }
    }
}

impl Unpacker {
    /// Adds a file's layer and all that it holds.
    pub fn add(&mut self, layer: Layer) {
        self.peel(layer, &[0]);
    }

    pub fn warning(&self) -> Option<String> {
        (self.budget == 0).then(|| {
            format!(
                "the submission unpacks to over {} MiB, and the rest was not unpacked",
                BUDGET >> 20
            )
        })
    }

    /// The layers, the least encoded first, so that a search reports the plainest place.
    pub fn into_layers(mut self) -> Vec<Layer> {
        self.layers.sort_by_key(|layer| (!layer.live, layer.route.len()));
        self.layers
    }

    /// `starts` are the offsets at which a bare deflate stream, which has no mark, may begin.
    fn peel(&mut self, layer: Layer, starts: &[usize]) {
        if layer.bytes.len() < SMALLEST || !self.seen.insert(digest(&layer.bytes)) {
            return;
        }
        if layer.route.len() < DEEPEST && self.budget > 0 {
            for (name, marks, decoder) in STREAMS {
                let offsets = marks.iter().flat_map(|mark| memmem::find_iter(&layer.bytes, mark));
                let pieces = self.inflate(&layer, offsets, decoder);
                self.descend(&layer, name, pieces);
            }
            let pieces = self.inflate(&layer, starts.iter().copied(), deflate);
            self.descend(&layer, "deflate", pieces);
            for encoding in &ENCODINGS {
                let pieces = encoding.decode_runs(&layer.bytes);
                let size = pieces.iter().map(|(_, bytes)| bytes.len()).sum();
                self.budget = self.budget.saturating_sub(size);
                self.descend(&layer, encoding.name, pieces);
            }
        }
        self.layers.push(layer);
    }

    /// The streams that start at these offsets and are sound, or too long to tell.
    fn inflate(
        &mut self,
        layer: &Layer,
        offsets: impl Iterator<Item = usize>,
        decoder: Decoder,
    ) -> Vec<(usize, Vec<u8>)> {
        let mut pieces = Vec::new();
        for offset in offsets.take(MOST_STREAMS) {
            let Some(stream) = decoder(&layer.bytes[offset..]) else { continue };
            let mut bytes = Vec::new();
            let sound = stream.take(self.budget as u64).read_to_end(&mut bytes).is_ok();
            self.budget -= bytes.len();
            pieces.extend(sound.then_some((offset, bytes)));
        }
        pieces
    }

    /// Makes one layer of all the pieces that one encoding gave.
    fn descend(&mut self, parent: &Layer, encoding: &'static str, pieces: Vec<(usize, Vec<u8>)>) {
        let route = [parent.route.as_slice(), &[encoding]].concat();
        let mut child =
            Layer { file: parent.file.clone(), route, live: parent.live, ..Layer::default() };
        let mut starts = Vec::new();
        for (offset, bytes) in pieces.into_iter().filter(|(_, bytes)| bytes.len() >= SMALLEST) {
            starts.push(child.bytes.len());
            child.lines.extend(parent.line(offset).map(|line| (child.bytes.len(), line)));
            child.bytes.extend(bytes);
            child.bytes.push(b'\n');
        }
        self.peel(child, &starts);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::Engine;
    use bstr::ByteSlice;
    use flate2::Compression;

    use super::*;

    const ANSWER: &str = "3  pear\n2  apple\n3  pear\n2  apple\n1  fig\n";

    fn place_of_answer(file: Vec<u8>) -> Option<String> {
        let mut unpacker = Unpacker::default();
        unpacker.add(Layer::new("f".into(), file, true));
        unpacker.into_layers().iter().find_map(|layer| Some(layer.place(layer.bytes.find(ANSWER)?)))
    }

    fn packed(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_compressed_stream_is_found_in_the_middle_of_a_binary() {
        let text = ANSWER.repeat(9);
        let (text, level) = (text.as_bytes(), Compression::best());
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        zip.start_file("a.txt", zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text).unwrap();
        let streams = [
            ("gzip", packed(flate2::read::GzEncoder::new(text, level))),
            ("zlib", packed(flate2::read::ZlibEncoder::new(text, level))),
            ("bzip2", packed(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast()))),
            ("xz", packed(liblzma::read::XzEncoder::new(text, 1))),
            ("zstd", zstd::encode_all(text, 3).unwrap()),
            ("zip", zip.finish().unwrap().into_inner()),
        ];
        for (name, stream) in streams {
            let file = [b"\0before", stream.as_slice(), b"after\0"].concat();
            assert_eq!(place_of_answer(file), Some(format!("f, under {name}")));
        }
    }

    #[test]
    fn layers_are_peeled_in_turn_and_keep_their_line() {
        let json = serde_json::to_vec(&[ANSWER]).unwrap();
        let stream =
            packed(flate2::read::DeflateEncoder::new(json.as_slice(), Compression::best()));
        let file =
            format!("a\nT = '{}'\n", base64::engine::general_purpose::STANDARD.encode(stream));
        assert_eq!(
            place_of_answer(file.into()).unwrap(),
            "f:2, under base64 and deflate and escapes"
        );
    }

    #[test]
    fn a_bomb_is_cut_short_with_a_warning() {
        let mut unpacker = Unpacker { budget: 10_000, ..Unpacker::default() };
        unpacker.add(Layer::new("f".into(), zstd::encode_all(&[0; 1 << 20][..], 1).unwrap(), true));
        assert!(unpacker.warning().is_some());
        assert!(unpacker.into_layers().iter().all(|layer| layer.bytes.len() <= 10_001));
    }
}
