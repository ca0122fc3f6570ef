//! Which vehicle a row of an answer is about.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::encode::lists::{ListColumn, Listed, column, of_part};
use crate::table::cell::Cell;
use crate::table::cell::CqlType::Text;

/// Which vehicle a row is about.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct VehicleId {
    pub device_id: String,
    /// From the catalog, or as the vehicle was loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable = false)]
    pub name: Option<Arc<str>>,
}

/// A row of an answer about many vehicles.
#[derive(Debug, Serialize, ToSchema)]
pub struct OfVehicle<T> {
    #[serde(flatten)]
    pub vehicle: VehicleId,
    #[serde(flatten)]
    pub row: T,
}

impl Listed for VehicleId {
    fn columns() -> Vec<ListColumn<Self>> {
        vec![
            column("device_id", Text, |id: &Self| Cell::Text(&id.device_id)),
            column("name", Text, |id: &Self| {
                Cell::text_or_null(id.name.as_deref())
            }),
        ]
    }
}

impl<T: Listed> Listed for OfVehicle<T> {
    fn columns() -> Vec<ListColumn<Self>> {
        let of_vehicle = of_part(VehicleId::columns(), |item: &Self| &item.vehicle);
        of_vehicle
            .chain(of_part(T::columns(), |item: &Self| &item.row))
            .collect()
    }
}

/// For an answer about one vehicle.
pub fn without_ids<T>(rows: Vec<OfVehicle<T>>) -> Vec<T> {
    rows.into_iter().map(|of_vehicle| of_vehicle.row).collect()
}
