//! Levels and dictionary indices, as runs of one value and runs of bit-packed values.

/// Values are taken this many at a time. Shorter repeats would cost a reader more than they save.
const BLOCK: usize = 64;

/// Appends `values` of `width` bits.
pub(super) fn encode<T: Copy + Default + Eq + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    let is_all = |block: &[T], value: T| {
        block[block.len() - 1] == value && block.iter().fold(true, |all, other| all & (*other == value))
    };
    let mut rest = values;
    while let Some(&first) = rest.first() {
        let repeated: usize = rest.chunks(BLOCK).take_while(|block| is_all(block, first)).map(<[T]>::len).sum();
        let packed: usize = rest.chunks(BLOCK).take_while(|block| !is_all(block, block[0])).map(<[T]>::len).sum();
        if repeated > 0 {
            varint(repeated << 1, out);
            out.extend(&first.into().to_le_bytes()[..width.div_ceil(8)]);
        } else {
            varint(packed.div_ceil(8) << 1 | 1, out);
            pack(&rest[..packed], width, out);
        }
        rest = &rest[repeated + packed..];
    }
}

fn varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Fills the last group of eight with zeros. Four values must fit in 120 bits.
fn pack<T: Copy + Default + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    let (start, len) = (out.len(), values.len().div_ceil(8) * width);
    out.resize(start + len + 2 * size_of::<u128>(), 0);
    let ((groups, rest), mut last) = (values.as_chunks::<8>(), [T::default(); 8]);
    last[..rest.len()].copy_from_slice(rest);
    // Each group's zeros beyond its own bytes are overwritten by the next.
    let mut put = |index: usize, group: &[T; 8]| {
        let pair = |at: usize| u128::from(u64::from(group[at].into()) | u64::from(group[at + 1].into()) << width);
        let (low, high, middle) = (pair(0) | pair(2) << (2 * width), pair(4) | pair(6) << (2 * width), width / 2);
        let room = &mut out[start + index * width..][..middle + size_of::<u128>()];
        room[..size_of::<u128>()].copy_from_slice(&low.to_le_bytes());
        room[middle..].copy_from_slice(&(high << (width % 2 * 4) | low >> (8 * middle)).to_le_bytes());
    };
    groups.iter().enumerate().for_each(|(index, group)| put(index, group));
    put(groups.len(), &last);
    out.truncate(start + len);
}
