//! Which zones hold a position, in a time that hardly grows with their number or their detail.

use geo::indexed::IntervalTreeMultiPolygon;
use geo::{Area, BoundingRect, Intersects, MultiPolygon, Point};
use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};

/// One polygon of a zone.
struct Part {
    zone: usize,
    outline: IntervalTreeMultiPolygon<f64>,
}

#[derive(Default)]
pub struct Zones {
    pub names: Vec<String>,
    pub areas: Vec<MultiPolygon>,
    /// As the file has them, each with the index of its zone.
    pub features: Vec<(usize, geojson::Feature)>,
    sizes: Vec<f64>,
    parts: RTree<GeomWithData<Rectangle<[f64; 2]>, Part>>,
}

impl std::fmt::Debug for Zones {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.names.fmt(f)
    }
}

impl Zones {
    pub fn new(
        names: Vec<String>,
        areas: Vec<MultiPolygon>,
        features: Vec<(usize, geojson::Feature)>,
    ) -> Self {
        let mut parts = Vec::new();
        for (zone, area) in areas.iter().enumerate() {
            for polygon in area {
                let Some(bounds) = polygon.bounding_rect() else {
                    continue;
                };
                let bounds = Rectangle::from_corners(bounds.min().into(), bounds.max().into());
                let outline = IntervalTreeMultiPolygon::new(&polygon.clone().into());
                parts.push(GeomWithData::new(bounds, Part { zone, outline }));
            }
        }
        Self {
            sizes: areas.iter().map(Area::unsigned_area).collect(),
            parts: RTree::bulk_load(parts),
            names,
            areas,
            features,
        }
    }

    /// The name of the smallest zone that holds a position, as a depot is within its town.
    pub fn smallest_at(&self, position: Point) -> Option<String> {
        let zones = self.at(position).into_iter();
        let smallest = zones.min_by(|&a, &b| self.sizes[a].total_cmp(&self.sizes[b]))?;
        Some(self.names[smallest].clone())
    }

    /// The indices of the zones that hold a position, borders included.
    pub fn at(&self, position: Point) -> Vec<usize> {
        let near = self.parts.locate_all_at_point(position.into());
        let holding = near.filter(|part| part.data.outline.intersects(&position));
        let mut zones: Vec<usize> = holding.map(|part| part.data.zone).collect();
        zones.sort_unstable();
        zones.dedup();
        zones
    }
}
