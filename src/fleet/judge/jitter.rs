//! How far a receiver's fixes scatter, judged from the fixes themselves.

use super::event::Fix;

/// The scatter at a leg is judged by this many fixes on each side.
pub const JITTER_FIXES: usize = 15;
/// With fewer bends than this to go by, the fixes are taken at their word.
const FEWEST_BENDS: usize = 8;
/// For pure scatter, the lower quartile of the bends is this many standard deviations.
const QUARTILE_IN_DEVIATIONS: f64 = 1.86;
/// More than this is the road's own bends between sparse fixes, and says nothing of the receiver.
const MOST_JITTER_M: f64 = 25.0;

/// For each of some consecutive fixes, how far it lies from a steady drive past its neighbours.
pub struct Bends<'a> {
    fixes: &'a [Fix],
    /// Each is worked out when it is first needed, since most tracks need none.
    metres: Vec<Option<f64>>,
}

impl<'a> Bends<'a> {
    pub fn new(fixes: &'a [Fix]) -> Self {
        Self {
            fixes,
            metres: Vec::new(),
        }
    }

    /// The standard deviation of the scatter round a fix, along each axis.
    pub fn jitter_m(&mut self, fix: usize) -> f64 {
        let around = fix.saturating_sub(JITTER_FIXES).max(1)
            ..(fix + JITTER_FIXES + 1).min(self.fixes.len() - 1);
        if around.len() < FEWEST_BENDS {
            return 0.0;
        }
        self.metres.resize(self.fixes.len(), None);
        let mut bends = [0.0; 2 * JITTER_FIXES + 1];
        let bends = &mut bends[..around.len()];
        for (bend_m, index) in bends.iter_mut().zip(around) {
            *bend_m = *self.metres[index].get_or_insert_with(|| bend(&self.fixes[index - 1..]));
        }
        // Most of a drive is steady, so its turns and stops stay out of the lower quartile.
        let (_, quartile, _) = bends.select_nth_unstable_by(bends.len() / 4, f64::total_cmp);
        Some(*quartile / QUARTILE_IN_DEVIATIONS)
            .filter(|&jitter| jitter <= MOST_JITTER_M)
            .unwrap_or(0.0)
    }
}

/// How much the second of two legs differs from the first.
fn bend(fixes: &[Fix]) -> f64 {
    let first = fixes[0].offset_to(&fixes[1]);
    let second = fixes[1].offset_to(&fixes[2]);
    (second.0 - first.0).hypot(second.1 - first.1)
}
