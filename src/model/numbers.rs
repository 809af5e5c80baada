//! Lists of numbers in the fewest bytes that lose nothing.

use crate::error::{Error, Result};
use crate::require;
use crate::runtime::memory;
use std::borrow::Cow;

/// In a list of bytes that has a rest, this stands for the next number of the rest.
const ESCAPE: u8 = u8::MAX;

#[derive(Clone, Debug)]
pub enum Numbers<'a> {
    U8(Cow<'a, [u8]>),
    U16(Cow<'a, [u16]>),
    U32(Cow<'a, [u32]>),
    F32(Cow<'a, [f32]>),
    F64(Cow<'a, [f64]>),
}

/// Runs the body on the list, whatever its type.
#[macro_export]
macro_rules! with_numbers {
    ($numbers:expr, $list:pat => $body:expr) => {
        match $numbers {
            Numbers::U8($list) => $body,
            Numbers::U16($list) => $body,
            Numbers::U32($list) => $body,
            Numbers::F32($list) => $body,
            Numbers::F64($list) => $body,
        }
    };
}

#[inline(always)]
fn is_whole_below(value: f64, end: f64) -> bool {
    (value >= 0.0) & (value < end) & crate::runtime::math::is_whole(value)
}

impl Numbers<'_> {
    fn narrowest(values: Vec<f64>) -> Self {
        let mut misfits = 0u64;
        let list = &values;
        vectorized!(|_| for &value in list {
            let fits = [
                is_whole_below(value, 256.0),
                is_whole_below(value, 65536.0),
                is_whole_below(value, 4294967296.0),
                f64::from(value as f32) == value,
            ];
            misfits |= (0..4).map(|kind| u64::from(!fits[kind]) << kind).sum::<u64>();
        });
        let whole = |value: &f64| crate::runtime::math::round(*value);
        match misfits.trailing_ones() {
            0 => Self::U8(values.iter().map(|value| whole(value) as u8).collect()),
            1 => Self::U16(values.iter().map(|value| whole(value) as u16).collect()),
            2 => Self::U32(values.iter().map(|value| whole(value) as u32).collect()),
            3 => Self::F32(values.iter().map(|&value| value as f32).collect()),
            _ => Self::F64(values.into()),
        }
    }

    /// One list, or where nearly all are small whole numbers: bytes, and the rest.
    pub fn pack(values: Vec<f64>) -> (Self, Option<Self>) {
        let is_small = |value: f64| is_whole_below(value, ESCAPE.into());
        let n_large = vectorized!(|_| values.iter().filter(|&&value| !is_small(value)).count());
        if n_large == 0 || 3 * n_large > values.len() {
            return (Self::narrowest(values), None);
        }
        let bytes = values
            .iter()
            .map(|&value| if is_small(value) { value as u8 } else { ESCAPE })
            .collect();
        (
            Self::U8(bytes),
            Some(Self::narrowest(values.into_iter().filter(|&value| !is_small(value)).collect())),
        )
    }
}

/// Hands out a packed list piece by piece.
pub struct Cursor<'a> {
    name: &'a str,
    numbers: &'a Numbers<'a>,
    at: usize,
    rest: Option<Box<Cursor<'a>>>,
}

impl<'a> Cursor<'a> {
    pub fn new(name: &'a str, numbers: &'a Numbers<'a>, rest: Option<&'a Numbers<'a>>) -> Self {
        Self { name, numbers, at: 0, rest: rest.map(|rest| Box::new(Self::new(name, rest, None))) }
    }

    pub fn remaining(&self) -> usize {
        with_numbers!(self.numbers, list => list.len()) - self.at
    }

    pub fn is_finished(&self) -> bool {
        self.remaining() == 0 && self.rest.as_ref().is_none_or(|rest| rest.is_finished())
    }

    #[allow(clippy::useless_conversion, reason = "one arm of the match is f64 already")]
    pub fn reals(&mut self, len: usize) -> Result<Vec<f64>> {
        require!(len <= self.remaining(), "the array {} is too short", self.name);
        let mut values = memory::with_capacity(len)?;
        let span = self.at..self.at + len;
        with_numbers!(self.numbers, list => values.extend(list[span].iter().map(|&value| f64::from(value))));
        self.at += len;
        if let Some(rest) = &mut self.rest {
            let is_escape = |value: f64| value == f64::from(ESCAPE);
            let large = rest.reals(values.iter().filter(|&&value| is_escape(value)).count())?;
            values
                .iter_mut()
                .filter(|value| is_escape(**value))
                .zip(large)
                .for_each(|(value, large)| *value = large);
        }
        Ok(values)
    }

    pub fn wholes(&mut self, len: usize) -> Result<Vec<u32>> {
        let is_whole = |cursor: &Self| !matches!(cursor.numbers, Numbers::F32(_) | Numbers::F64(_));
        if !is_whole(self) || !self.rest.as_deref().is_none_or(is_whole) {
            return Err(Error::Invalid(format!("the array {} must hold whole numbers", self.name)));
        }
        Ok(self
            .reals(len)?
            .iter()
            .map(|&value| crate::runtime::math::round(value) as u32)
            .collect())
    }
}
