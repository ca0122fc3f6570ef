//! The latest values of computed points.

use crate::catalog::Catalog;
use crate::catalog::computed::Site;
use crate::catalog::series::{Computed, Series};
use crate::table::cell::{Cell, double_or_null};
use crate::table::latest::LatestPoint;
use crate::time::HOUR;

/// Adds them to a site's stored points. Those are sorted, and stay so.
pub fn add_computed(
    points: &mut Vec<LatestPoint>,
    catalog: &Catalog,
    site: &str,
    longest_hold: i64,
) {
    let site = Site::new(catalog, site);
    if site.rows.is_empty() || points.is_empty() {
        return;
    }
    points.retain(|latest| !site.rows.contains_key(&*latest.point));
    let site = site.with_points(points.iter().map(|latest| &*latest.point));
    let of_point = |point: &String| {
        let found = site
            .bind(point)
            .ok()
            .and_then(|computed| value_of(&computed, points, longest_hold));
        LatestPoint {
            point: point.as_str().into(),
            time: found.map(|(time, _)| time),
            value: found.map_or(Cell::Null, |(_, value)| {
                double_or_null(Some(value).filter(|value| value.is_finite()))
            }),
        }
    };
    let computed = Vec::from_iter(site.rows.keys().map(of_point));
    points.extend(computed);
    points.sort_by(|a, b| a.point.cmp(&b.point));
}

/// Its time is that of the newest input. If some input lags by over an hour, it is the oldest's, so that a dead one shows.
fn value_of(computed: &Computed, points: &[LatestPoint], longest_hold: i64) -> Option<(i64, f64)> {
    computed.has_readings().then_some(())?;
    let find = |name: &str| {
        points
            .binary_search_by(|latest| (*latest.point).cmp(name))
            .ok()
            .map(|place| &points[place])
    };
    let newest = computed
        .inputs
        .iter()
        .filter_map(|input| find(&input.point)?.time)
        .max()?;
    let mut time = newest;
    let values = Vec::from_iter(computed.inputs.iter().map(|input| {
        let series = Series {
            description: input.description.clone(),
            ..Series::default()
        };
        let reading =
            find(&input.point).and_then(|latest| latest.time.zip(latest.value.printed_number()));
        let Some((own, value)) =
            reading.filter(|(own, _)| newest - own < series.hold(longest_hold).longest())
        else {
            return f64::NAN;
        };
        if newest - own > HOUR && !series.is_a_state() {
            time = time.min(own);
        }
        series.scale().apply(value)
    }));
    Some((time, computed.formula.value(&values)))
}
