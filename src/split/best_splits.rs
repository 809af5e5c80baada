//! Keeps the candidates that may yet win, so that the winner depends on no order of search.

/// A feature, and where its missing values go.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FeatureSide {
    pub feature: u32,
    pub missing_left: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub side: FeatureSide,
    /// The highest rank that goes left; for categories, an ordering and a place in it.
    pub cut: u32,
    pub gain: f64,
    pub left_is_heavier: bool,
}

#[derive(Default)]
pub struct BestSplits {
    /// None has both an earlier place and a higher gain than another.
    list: Vec<(i64, Candidate)>,
    floor: f64,
    tolerance: f64,
    seed: u64,
}

impl BestSplits {
    #[inline]
    pub fn start(&mut self, seed: u64, tolerance: f64) {
        self.list.clear();
        (self.floor, self.tolerance, self.seed) = (f64::MIN, tolerance, seed);
    }

    /// A gain below this cannot win.
    #[inline(always)]
    pub fn floor(&self) -> f64 {
        self.floor
    }

    /// Notes that some allowed split has this gain.
    #[inline(always)]
    pub fn raise(&mut self, gain: f64) {
        self.raise_floor(gain - self.tolerance);
    }

    #[inline(always)]
    pub fn raise_floor(&mut self, floor: f64) {
        if floor > self.floor {
            self.floor = floor;
        }
    }

    #[inline]
    pub fn offer(&mut self, candidate: Candidate) {
        let Candidate { side, cut, gain, .. } = candidate;
        let place = order_of(self.seed, side, cut);
        if gain < self.floor
            || self.list.iter().any(|(at, other)| *at <= place && other.gain >= gain)
        {
            return;
        }
        self.raise(gain);
        let floor = self.floor;
        self.list.retain(|(at, other)| other.gain >= floor && (*at < place || other.gain > gain));
        self.list.push((place, candidate));
    }

    pub fn absorb(&mut self, other: &Self) {
        other.list.iter().for_each(|&(_, candidate)| self.offer(candidate));
    }

    /// The first in order of those that tie with the best.
    #[inline]
    pub fn winner(&self) -> Option<Candidate> {
        let tied = self.list.iter().filter(|(_, candidate)| candidate.gain >= self.floor);
        tied.min_by_key(|(place, _)| *place).map(|&(_, candidate)| candidate)
    }
}

/// Among splits that tie, the lowest order wins: the first feature in the node's seeded order,
/// then missing values to the right, then the lowest threshold.
#[inline(always)]
pub fn order_of(seed: u64, side: FeatureSide, cut: u32) -> i64 {
    let place = u64::from(place_of(seed, side.feature));
    (place << 32 | u64::from(side.missing_left) << 31 | u64::from(cut)) as i64 ^ i64::MIN
}

/// A seeded shuffle of the numbers: no two get the same place.
#[inline(always)]
pub fn place_of(seed: u64, number: u32) -> u32 {
    let mixed = (number ^ seed as u32).wrapping_mul(0x9E37_79B1);
    (mixed ^ mixed >> 15 ^ (seed >> 32) as u32).wrapping_mul(0x85EB_CA6B)
}
