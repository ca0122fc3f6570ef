//! Refuses a sum that would count some use twice.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::parts::shares_of_inputs;
use crate::catalog::series::{POINT, SITE, Series};
use crate::catalog::spellings::Spellings;
use crate::catalog::{Catalog, SUBMETER_OF};

/// It also ends a chain that goes round in a circle.
const MOST_LEVELS: usize = 20;

pub fn check_no_part_is_counted_twice(members: &[&Arc<Series>], catalog: &Catalog) -> Result<()> {
    if members
        .iter()
        .all(|series| series.computed.is_none() && series.label(SUBMETER_OF).is_none())
    {
        return Ok(());
    }
    let mut sites: BTreeMap<&str, Shares<'_>> = BTreeMap::new();
    for series in members {
        if let Some((site, point)) = series.labels.get(SITE).zip(series.labels.get(POINT)) {
            let of_site = sites.entry(site).or_default();
            for (meter, share) in
                shares_of_inputs(series).unwrap_or_else(|| vec![(point.to_string(), 1.0)])
            {
                of_site
                    .entry(meter)
                    .or_default()
                    .insert(&series.name, share);
            }
        }
    }
    let Some((one, other)) = sites
        .iter()
        .find_map(|(site, shares)| overlap(site, shares, catalog))
    else {
        return Ok(());
    };
    let (one, other) = (quote(one), quote(other));
    Err(Error::new(
        Code::BadParameter,
        format!(
            "{one} and {other} measure some of the same use, which their sum would count twice. Choose only main meters with label.{SUBMETER_OF}=, which needs that label on each computed part too, or part them with by=."
        ),
    ).for_reason("counts_twice"))
}

/// For each meter of a site, how much of its use each member of the sum has.
type Shares<'a> = BTreeMap<String, BTreeMap<&'a str, f64>>;

/// Two members that have some of one meter's use, if the sum has over the whole of it.
fn overlap<'a>(site: &str, shares: &Shares<'a>, catalog: &Catalog) -> Option<(&'a str, &'a str)> {
    let spellings = Spellings::of(shares.keys().cloned());
    let parent_of = |meter: &String| {
        let known = catalog.point(site, meter)?;
        // A main meter that only a glob describes has its spelling from the sum.
        let parent = spellings.proper(catalog.main_meter(site, known.label(SUBMETER_OF)?), |_| {
            true
        });
        (parent != meter).then(|| parent.to_owned())
    };
    shares.keys().find_map(|meter| {
        // A remainder adds a main meter and takes its submeters off, so it has none of their use.
        let mut of_members: BTreeMap<&str, f64> = BTreeMap::new();
        let lineage = std::iter::successors(Some(meter.clone()), parent_of).take(MOST_LEVELS);
        for (member, share) in lineage.filter_map(|whole| shares.get(&whole)).flatten() {
            *of_members.entry(member).or_default() += share;
        }
        let mut users = of_members
            .iter()
            .filter(|(_, share)| **share > 1e-9)
            .map(|(member, _)| *member);
        users
            .next()
            .zip(users.next())
            .filter(|_| of_members.values().sum::<f64>() > 1.0 + 1e-6)
    })
}
