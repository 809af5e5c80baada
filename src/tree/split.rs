//! The test at a split node.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition<'a> {
    /// Values up to this go left.
    Threshold(f64),
    /// The codes, ascending, that go the other way than missing values do.
    Categories(&'a [u32]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split<'a> {
    pub feature: u32,
    pub missing_left: bool,
    pub condition: Condition<'a>,
}

impl Split<'_> {
    #[inline]
    pub fn sends_left(&self, value: f64) -> bool {
        match self.condition {
            _ if value.is_nan() => self.missing_left,
            Condition::Threshold(threshold) => value <= threshold,
            Condition::Categories(codes) => {
                let is_listed = f64::from(value as u32) == value
                    && codes.binary_search(&(value as u32)).is_ok();
                is_listed != self.missing_left
            }
        }
    }
}
