//! Ordinary binary files.

use fastrand::Rng;

use super::holes::fill;
use super::{Kind, assemble};

/// Binary files often end on such a boundary, in padding.
const ALIGNMENT: usize = 32;

pub(super) fn sample(kind: Kind, size: usize, rng: &mut Rng) -> Vec<u8> {
    if kind == Kind::Bytes {
        let mut every_byte = Vec::from_iter(0..=u8::MAX);
        if rng.bool() {
            rng.shuffle(&mut every_byte);
        }
        let turn = rng.usize(..8) * ALIGNMENT;
        every_byte.rotate_left(turn);
        return assemble([&every_byte, b"", b""], size, || noise(rng.usize(1..40), rng));
    }
    let head = [b"\x89REC\r\n".as_slice(), &rng.u16(1..9).to_le_bytes()].concat();
    let mut data = assemble([&head, b"", b""], size, || record(rng));
    if rng.bool() {
        data.resize(data.len().next_multiple_of(ALIGNMENT) + ALIGNMENT * rng.usize(..5), 0);
    }
    data
}

fn record(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..8) {
        0 => vec![[0, 0, 0xff, b' '][rng.usize(..4)]; rng.usize(8..160)],
        1 | 2 => noise(rng.usize(4..48), rng),
        3 => rng.u32(..100_000).to_be_bytes().into(),
        4 => (f64::from(rng.i32(-999..9999)) / 8.0).to_le_bytes().into(),
        _ => [&rng.u32(..300).to_le_bytes()[..], &fill("‹word›.‹ext›\0", rng)].concat(),
    }
}

fn noise(length: usize, rng: &mut Rng) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}
