//! Zones and routes from GeoJSON.

use anyhow::{Context, Result, bail, ensure};
use geo::{CoordsIter, Geometry, Line, LineString, MapCoords, MultiPolygon, Polygon, Validation};
use geojson::{Feature, GeoJson};
use rstar::RTree;

use super::zones::Zones;

fn features(text: &str) -> Result<Vec<Feature>> {
    Ok(match text.parse().context("not GeoJSON")? {
        GeoJson::FeatureCollection(collection) => collection.features,
        GeoJson::Feature(feature) => vec![feature],
        GeoJson::Geometry(geometry) => vec![geometry.into()],
    })
}

/// The feature's shapes, with collections opened.
fn shapes(feature: &Feature) -> Result<Vec<Geometry>> {
    let geometry =
        Geometry::<f64>::try_from(feature.geometry.as_ref().context("it has no geometry")?)?;
    if let Some(off) = geometry
        .coords_iter()
        .find(|at| !(at.x.abs() <= 180.0 && at.y.abs() <= 90.0))
    {
        bail!(
            "[{}, {}] is off the globe; positions are [longitude, latitude] in degrees",
            off.x,
            off.y
        );
    }
    Ok(match geometry {
        Geometry::GeometryCollection(collection) => collection.0,
        single => vec![single],
    })
}

fn polygons(feature: &Feature) -> Result<Vec<Polygon>> {
    let mut polygons = Vec::new();
    for shape in shapes(feature)? {
        match shape {
            Geometry::Polygon(polygon) => polygons.push(polygon),
            Geometry::MultiPolygon(several) => polygons.extend(several),
            _ => bail!("a zone must be a Polygon or a MultiPolygon"),
        }
    }
    polygons.iter().try_for_each(Validation::check_validation)?;
    ensure!(
        polygons.iter().any(|polygon| polygon.coords_count() > 0),
        "its polygon is empty"
    );
    Ok(polygons)
}

/// Features that share a name make one zone.
pub fn zones(text: &str) -> Result<Zones> {
    let found = features(text)?;
    ensure!(!found.is_empty(), "it has no feature");
    let (mut names, mut areas, mut features) = (Vec::new(), Vec::new(), Vec::new());
    let mut indices = std::collections::HashMap::new();
    for (number, feature) in (1..).zip(found) {
        let named = feature.property("name").or_else(|| {
            feature
                .properties_iter()
                .find(|(key, _)| key.eq_ignore_ascii_case("name"))
                .map(|(_, name)| name)
        });
        let name = match named {
            Some(serde_json::Value::String(name)) if !name.trim().is_empty() => name.clone(),
            Some(serde_json::Value::Number(name)) => name.to_string(),
            _ => bail!("feature {number} has no \"name\" among its properties"),
        };
        let polygons = polygons(&feature).with_context(|| format!("feature {number}, {name:?}"))?;
        let index = *indices.entry(name.clone()).or_insert_with(|| {
            names.push(name);
            areas.push(MultiPolygon::empty());
            areas.len() - 1
        });
        areas[index].0.extend(polygons);
        features.push((index, feature));
    }
    Ok(Zones::new(names, areas, features))
}

/// The segments of every line in the file, and the factor by which their longitudes are scaled.
pub fn route(text: &str) -> Result<(RTree<Line>, f64)> {
    let mut lines: Vec<LineString> = Vec::new();
    for (number, feature) in (1..).zip(&features(text)?) {
        for shape in shapes(feature).with_context(|| format!("feature {number}"))? {
            match shape {
                Geometry::LineString(line) => lines.push(line),
                Geometry::MultiLineString(several) => lines.extend(several),
                _ => bail!("feature {number}: a route must be a LineString or a MultiLineString"),
            }
        }
    }
    let segments: Vec<Line> = lines.iter().flat_map(LineString::lines).collect();
    ensure!(
        !segments.is_empty(),
        "it has no line of two positions or more"
    );
    let latitude =
        segments.iter().map(|segment| segment.start.y).sum::<f64>() / segments.len() as f64;
    let scale = latitude.to_radians().cos().max(0.01);
    let scaled = segments
        .iter()
        .map(|segment| segment.map_coords(|at| geo::coord! { x: at.x * scale, y: at.y }));
    Ok((RTree::bulk_load(scaled.collect()), scale))
}
