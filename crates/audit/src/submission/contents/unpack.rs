//! Peels encodings and compression off a layer, again and again, within a budget.

use std::io::Read;

use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_programs::archive::Format;
use rustc_hash::FxHashSet;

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
            let mut streams = Format::streams_in(&layer.bytes, MOST_STREAMS);
            streams.insert(Format::Deflate, starts.iter().copied().take(MOST_STREAMS).collect());
            for (format, offsets) in streams {
                let pieces = self.inflate(&layer, format, offsets);
                self.descend(&layer, format.name(), pieces);
            }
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
        format: Format,
        offsets: Vec<usize>,
    ) -> Vec<(usize, Vec<u8>)> {
        let mut pieces = Vec::new();
        for offset in offsets {
            let Some(stream) = format.first_stream(&layer.bytes[offset..]) else { continue };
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
        let bomb = packed(flate2::read::GzEncoder::new(&[0; 1 << 20][..], Compression::best()));
        let mut unpacker = Unpacker { budget: 10_000, ..Unpacker::default() };
        unpacker.add(Layer::new("f".into(), bomb, true));
        assert!(unpacker.warning().is_some());
        assert!(unpacker.into_layers().iter().all(|layer| layer.bytes.len() <= 10_001));
    }
}
