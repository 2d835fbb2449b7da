//! Finds the instructions of an x86-64 program at which a change of a few bytes plants a defect.

use std::ops::Range;
use std::sync::Arc;

use iced_x86::{ConstantOffsets, Decoder, Instruction, Mnemonic, OpKind, Register};

use super::image::Image;
use crate::native::Patch;
use crate::wasm::{Defect, DefectSite, other_scale};

const NOP: u8 = 0x90;

/// Each conditional jump by order, the operator that it stands for, the one that a slip makes of it,
/// and the condition of that.
const SLIPS: [(Mnemonic, &str, &str, u8); 8] = [
    (Mnemonic::Jb, "<", "<=", 0x6),
    (Mnemonic::Jbe, "<=", "<", 0x2),
    (Mnemonic::Ja, ">", ">=", 0x3),
    (Mnemonic::Jae, ">=", ">", 0x7),
    (Mnemonic::Jl, "<", "<=", 0xe),
    (Mnemonic::Jle, "<=", "<", 0xc),
    (Mnemonic::Jg, ">", ">=", 0xd),
    (Mnemonic::Jge, ">=", ">", 0xf),
];

/// One instruction, with its bytes.
struct Decoded<'a> {
    instruction: Instruction,
    offsets: ConstantOffsets,
    bytes: &'a [u8],
}

/// Every site in the image's blocks. There are none on another processor.
pub(super) fn sites(image: &Image) -> Vec<(DefectSite, Patch)> {
    let (mut sites, Some(code)) = (Vec::new(), image.x86_code()) else { return Vec::new() };
    for (edge, block) in image.blocks.iter().enumerate() {
        let Some(bytes) = code(block) else { continue };
        let (function, edges) = (image.function_of(edge as u32), Arc::from([edge as u32]));
        for (address, defect, new) in in_block(bytes, block.start, &image.counters) {
            let at = address.wrapping_sub(image.counters.start) as i64;
            let mut patch = Patch { at, length: new.len(), ..Patch::default() };
            patch.bytes[..new.len()].copy_from_slice(&new);
            let (offset, edges) = (address as u32, Arc::clone(&edges));
            sites.push((DefectSite { function, offset, edges, defect }, patch));
        }
    }
    sites
}

/// The address of each instruction that loads a counter, and the index of that.
pub(super) fn counter_reads(
    code: &[u8],
    start: u64,
    counters: &Range<u64>,
) -> impl Iterator<Item = (u64, usize)> {
    let loads = Decoder::with_ip(64, code, start, 0).into_iter();
    let loads = loads.filter(|instruction| instruction.mnemonic() == Mnemonic::Movzx);
    loads.filter_map(|load| Some((load.ip(), counter_in(&load, counters)?)))
}

fn counter_in(instruction: &Instruction, counters: &Range<u64>) -> Option<usize> {
    let address = instruction.memory_displacement64();
    (instruction.memory_base() == Register::RIP && counters.contains(&address))
        .then(|| (address - counters.start) as usize)
}

/// The address of each defect, and the instruction that plants it there.
fn in_block(code: &[u8], start: u64, counters: &Range<u64>) -> Vec<(u64, Defect, Vec<u8>)> {
    let (mut decoder, mut found) = (Decoder::with_ip(64, code, start, 0), Vec::new());
    // The constant of the comparison that the flags are from.
    let mut compared = None;
    while decoder.can_decode() {
        let (from, instruction) = (decoder.position(), decoder.decode());
        // What leads up to a counter's last use is the probe, and not the program.
        if counter_in(&instruction, counters).is_some() {
            found.clear();
            continue;
        }
        let offsets = decoder.get_constant_offsets(&instruction);
        let decoded = Decoded { instruction, offsets, bytes: &code[from..decoder.position()] };
        let defects = [decoded.omission(compared), decoded.slip()].into_iter().flatten();
        found.extend(defects.map(|(defect, bytes)| (instruction.ip(), defect, bytes)));
        compared = match instruction.mnemonic() {
            Mnemonic::Cmp => decoded.constant().filter(|&value| value != 0),
            Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Lea => compared,
            _ => compared.filter(|_| decoded.condition_at().is_some()),
        };
    }
    found
}

impl Decoded<'_> {
    fn omission(&self, compared: Option<i64>) -> Option<(Defect, Vec<u8>)> {
        let nothing = || vec![NOP; self.bytes.len()];
        match (self.instruction.mnemonic(), compared) {
            (Mnemonic::Je, Some(value)) => Some((Defect::MissedCase(value), nothing())),
            (Mnemonic::Jne, Some(value)) => {
                Some((Defect::MissedCase(value), self.always_jumping()?))
            }
            (Mnemonic::Mov, _) if self.stores_a_setting() => Some((Defect::LostSetting, nothing())),
            (Mnemonic::Mov | Mnemonic::Imul | Mnemonic::Cmp, _) => {
                let value = self.constant()?;
                Some((Defect::WrongScale(value), self.with_constant(other_scale(value)?)?))
            }
            _ => None,
        }
    }

    fn slip(&self) -> Option<(Defect, Vec<u8>)> {
        let mnemonic = self.instruction.mnemonic();
        if mnemonic == Mnemonic::Cmp {
            let value = self.constant()?;
            return Some((Defect::OffByOne(value), self.with_constant(value.checked_add(1)?)?));
        }
        let (at, mut bytes) = (self.condition_at()?, self.bytes.to_vec());
        let (defect, condition) = match SLIPS.iter().find(|slip| slip.0 == mnemonic) {
            Some(&(_, from, to, condition)) => (Defect::SwappedOperator { from, to }, condition),
            None => (Defect::NegatedBranch, bytes[at] & 0xf ^ 1),
        };
        bytes[at] = bytes[at] & 0xf0 | condition;
        Some((defect, bytes))
    }

    /// Whether it writes a global variable, or sets a flag anywhere.
    fn stores_a_setting(&self) -> bool {
        let it = &self.instruction;
        let is_true = it.op1_kind() == OpKind::Immediate8 && it.immediate8() == 1;
        it.op0_kind() == OpKind::Memory && (it.memory_base() == Register::RIP || is_true)
    }

    /// Where a conditional jump has the byte whose low half is its condition.
    fn condition_at(&self) -> Option<usize> {
        match self.bytes {
            [0x70..=0x7f, _] => Some(0),
            [0x0f, 0x80..=0x8f, _, _, _, _] => Some(1),
            _ => None,
        }
    }

    fn always_jumping(&self) -> Option<Vec<u8>> {
        let at = self.condition_at()?;
        let jump: &[u8] = if at == 0 { &[0xeb] } else { &[NOP, 0xe9] };
        Some([jump, &self.bytes[at + 1..]].concat())
    }

    fn place_of_constant(&self) -> Option<Range<usize>> {
        let (at, size) = (self.offsets.immediate_offset(), self.offsets.immediate_size());
        self.offsets.has_immediate().then_some(at..at + size)
    }

    fn constant(&self) -> Option<i64> {
        self.place_of_constant().map(|place| signed(&self.bytes[place]))
    }

    /// `None` if the instruction has no room for that value.
    fn with_constant(&self, value: i64) -> Option<Vec<u8>> {
        let (place, mut bytes) = (self.place_of_constant()?, self.bytes.to_vec());
        let new = &value.to_le_bytes()[..place.len()];
        bytes[place].copy_from_slice(new);
        (signed(new) == value).then_some(bytes)
    }
}

fn signed(bytes: &[u8]) -> i64 {
    let sign = bytes.last().map_or(0, |&last| i64::from(last as i8 >> 7));
    bytes.iter().rfold(sign, |value, &byte| value << 8 | i64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_defect_is_an_instruction_of_the_same_length() {
        let code: [&[u8]; 6] = [
            &[0x88, 0x05, 0x00, 0x10, 0, 0], // mov [a counter], al
            &[0x89, 0x05, 0x00, 0x20, 0, 0], // mov [a global], eax
            &[0x83, 0xf8, 0x78],             // cmp eax, 'x'
            &[0x7f, 0x10],                   // jg
            &[0x0f, 0x85, 1, 2, 0, 0],       // jne
            &[0x69, 0xc0, 0xe8, 3, 0, 0],    // imul eax, 1000
        ];
        assert_eq!(
            in_block(&code.concat(), 0, &(0x1000..0x1100)),
            [
                (6, Defect::LostSetting, vec![NOP; 6]),
                (12, Defect::OffByOne(120), vec![0x83, 0xf8, 0x79]),
                (15, Defect::SwappedOperator { from: ">", to: ">=" }, vec![0x7d, 0x10]),
                (17, Defect::MissedCase(120), vec![NOP, 0xe9, 1, 2, 0, 0]),
                (17, Defect::NegatedBranch, vec![0x0f, 0x84, 1, 2, 0, 0]),
                (23, Defect::WrongScale(1000), vec![0x69, 0xc0, 0, 4, 0, 0]),
            ]
        );
    }
}
