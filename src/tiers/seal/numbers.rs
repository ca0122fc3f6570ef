//! A list of numbers in a seal, compressed without loss.
//!
//! `pco` can compress any. The two other forms are for the commonest lists, which they give back several
//! times sooner.

use bytes::{Buf, BufMut};
use pco::ChunkConfig;
use pco::data_types::Number;
use pco::standalone::{simple_compress, simple_decompress_into};

// A list's first byte, which says what follows.
const PLAIN: u8 = 0;
/// Integers that go up by equal steps, as the times of a punctual series do: the first, and the step.
const EVEN: u8 = 1;
/// Numbers with few decimals: how many, and each number without its point.
const DECIMAL: u8 = 2;

const POWERS_OF_TEN: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
/// Higher levels make readings hardly smaller, and are slower to read.
const LEVEL: usize = 3;

pub trait Float: Number + Default + Into<f64> {
    fn nearest(number: f64) -> Self;
}

impl Float for f64 {
    fn nearest(number: f64) -> Self {
        number
    }
}

impl Float for f32 {
    fn nearest(number: f64) -> Self {
        number as f32
    }
}

/// Appends some bytes after their length.
pub fn put_part(out: &mut Vec<u8>, part: &[u8]) -> Option<()> {
    out.put_u32_le(part.len().try_into().ok()?);
    out.put_slice(part);
    Some(())
}

pub fn take_part<'a>(unread: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = unread.try_get_u32_le().ok()?;
    unread.split_off(..length as usize)
}

pub fn skip(unread: &mut &[u8]) -> Option<()> {
    take_part(unread).map(drop)
}

pub fn put_integers(out: &mut Vec<u8>, numbers: &[i64]) -> Option<()> {
    let first = numbers.first().copied().unwrap_or(0);
    let step = numbers
        .get(1)
        .map_or(0, |second| second.wrapping_sub(first));
    let part = match numbers
        .windows(2)
        .all(|pair| pair[1].wrapping_sub(pair[0]) == step)
    {
        true => [&[EVEN][..], &first.to_le_bytes(), &step.to_le_bytes()].concat(),
        false => [vec![PLAIN], compress(numbers)?].concat(),
    };
    put_part(out, &part)
}

/// `None` unless there are exactly this many.
pub fn take_integers(unread: &mut &[u8], count: usize) -> Option<Vec<i64>> {
    match take_part(unread)? {
        [PLAIN, compressed @ ..] => decompress(compressed, count),
        part => {
            let (first, step) = first_and_step(part)?;
            Some(
                (0..count as i64)
                    .map(|index| first.wrapping_add(index.wrapping_mul(step)))
                    .collect(),
            )
        }
    }
}

/// The value of a list of integers that are all the same.
pub fn only_integer(mut unread: &[u8]) -> Option<i64> {
    let (first, step) = first_and_step(take_part(&mut unread)?)?;
    (step == 0).then_some(first)
}

fn first_and_step(part: &[u8]) -> Option<(i64, i64)> {
    let mut numbers = part.strip_prefix(&[EVEN])?;
    numbers
        .try_get_i64_le()
        .ok()
        .zip(numbers.try_get_i64_le().ok())
}

pub fn put_floats<T: Float>(out: &mut Vec<u8>, numbers: &[T]) -> Option<()> {
    let as_decimals = (0..)
        .zip(POWERS_OF_TEN)
        .find_map(|(places, power)| Some((places, without_point(numbers, power)?)));
    let part = match as_decimals {
        Some((places, digits)) => [vec![DECIMAL, places], compress(&digits)?].concat(),
        None => [vec![PLAIN], compress(numbers)?].concat(),
    };
    put_part(out, &part)
}

/// `None` unless there are exactly this many.
pub fn take_floats<T: Float>(unread: &mut &[u8], count: usize) -> Option<Vec<T>> {
    match take_part(unread)? {
        [PLAIN, compressed @ ..] => decompress(compressed, count),
        [DECIMAL, places, compressed @ ..] => {
            let power = *POWERS_OF_TEN.get(usize::from(*places))?;
            let digits: Vec<i32> = decompress(compressed, count)?;
            Some(
                digits
                    .iter()
                    .map(|&digits| with_point(digits, power))
                    .collect(),
            )
        }
        _ => None,
    }
}

#[inline]
fn with_point<T: Float>(digits: i32, power: f64) -> T {
    T::nearest(f64::from(digits) / power)
}

/// `None` unless every number comes back bit for bit.
fn without_point<T: Float>(numbers: &[T], power: f64) -> Option<Vec<i32>> {
    let digits_of = |&number: &T| {
        let number: f64 = number.into();
        let digits = (number * power).round() as i32;
        let back: f64 = with_point::<T>(digits, power).into();
        (back.to_bits() == number.to_bits()).then_some(digits)
    };
    numbers.iter().map(digits_of).collect()
}

fn compress<T: Number>(numbers: &[T]) -> Option<Vec<u8>> {
    simple_compress(
        numbers,
        &ChunkConfig::default().with_compression_level(LEVEL),
    )
    .ok()
}

fn decompress<T: Number + Default>(compressed: &[u8], count: usize) -> Option<Vec<T>> {
    let mut numbers = vec![T::default(); count];
    let progress = simple_decompress_into(compressed, &mut numbers).ok()?;
    (progress.finished && progress.n_processed == count).then_some(numbers)
}
