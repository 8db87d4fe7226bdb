//! Levels and dictionary indices, as runs of one value and runs of bit-packed values.

/// Values are taken this many at a time. Shorter repeats would cost a reader more than they save.
const BLOCK: usize = 64;

/// Appends `values` of `width` bits.
pub(super) fn encode<T: Copy + Eq + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    let is_all = |block: &[T], value: T| block[block.len() - 1] == value && block.iter().all(|other| *other == value);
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

/// Fills the last group of eight with zeros. Two values must fit in 56 bits.
fn pack<T: Copy + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    let (start, len) = (out.len(), values.len().div_ceil(8) * width);
    out.resize(start + len + size_of::<u64>(), 0);
    let (room, mut at, mut pending, mut bits) = (&mut out[start..], 0, 0, 0);
    let (pairs, last) = values.as_chunks::<2>();
    let pairs = pairs.iter().map(|&[low, high]| u64::from(low.into()) | u64::from(high.into()) << width);
    pairs.chain(last.iter().map(|&low| u64::from(low.into()))).for_each(|pair| {
        pending |= pair << bits;
        room[at..at + size_of::<u64>()].copy_from_slice(&u64::to_le_bytes(pending));
        bits += 2 * width;
        (at, pending, bits) = (at + bits / 8, pending >> (bits / 8 * 8), bits % 8);
    });
    out.truncate(start + len);
}
