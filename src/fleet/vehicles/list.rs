//! The vehicles and zones that a caller may see.

use super::id::VehicleId;
use super::names::VehicleNames;
use crate::answer::error::Result;
use crate::catalog::Vehicle;
use crate::engine::request::Request;
use crate::engine::select::access::Scope;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::selector::Selector;
use crate::engine::service::Engine;
use crate::fleet::settings::Fleet;
use crate::series::listings::select_all;

/// The devices with what the catalog says of each, sorted by id.
pub async fn devices(
    request: &Request,
    matchers: &[Matcher],
) -> Result<Vec<(VehicleId, Option<Vehicle>)>> {
    let Some(selection) = select_all(request, &What::Events, matchers)? else {
        return Ok(Vec::new());
    };
    let ids = request
        .engine
        .listings
        .devices(&selection, &request.reader)
        .await?;
    let names = VehicleNames::read(request).await?;
    let described = |id: &String| (names.of(id), request.catalog.vehicles.get(id).cloned());
    Ok(ids.iter().map(described).collect())
}

/// The features of the zones that a caller may see, who must also cover some vehicle. They need no
/// cluster.
pub fn zones<'a>(
    engine: &Engine,
    scope: &Scope,
    fleet: &'a Fleet,
) -> Result<Vec<&'a geojson::Feature>> {
    let described = &engine.settings.described;
    Selector {
        described,
        found: described,
        catalog: &engine.catalog(),
    }
    .select(scope, &What::Events, &[])?;
    let zones = &fleet.zones;
    let covered = zones
        .features
        .iter()
        .filter(|(zone, _)| scope.covers_zone(&zones.names[*zone]));
    Ok(covered.map(|(_, feature)| feature).collect())
}
