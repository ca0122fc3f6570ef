//! VictoriaMetrics, the peer that a team with slow charts would move to.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use crate::services::Service;

/// It takes no longer line.
const READINGS_OF_A_LINE: usize = 100_000;

pub struct Victoria {
    pub service: Service,
    data: TempDir,
}

impl Victoria {
    pub async fn start() -> Result<Self> {
        let data = tempfile::tempdir()?;
        let command = |port: u16| {
            let mut command = Command::new("victoria-metrics");
            command.arg(format!("-httpListenAddr=127.0.0.1:{port}"));
            command.arg(format!("-storageDataPath={}", data.path().display()));
            // By default it hides the last 30 s, and turns away requests beyond a few at once.
            command.args([
                "-retentionPeriod=100y",
                "-search.latencyOffset=1s",
                "-search.maxQueueDuration=1m",
            ]);
            command.stderr(Stdio::null());
            command
        };
        Ok(Self {
            service: Service::start(command, "/health").await?,
            data,
        })
    }

    /// Readings are pairs of a time and a value.
    pub async fn import(&self, site: &str, point: &str, readings: &[(i64, f64)]) -> Result<()> {
        for readings in readings.chunks(READINGS_OF_A_LINE) {
            let (times, values): (Vec<i64>, Vec<f64>) = readings.iter().copied().unzip();
            let metric = json!({"__name__": "reading", "site": site, "point": point});
            let line = json!({"metric": metric, "timestamps": times, "values": values});
            self.service
                .post("/api/v1/import", line.to_string())
                .await?;
        }
        Ok(())
    }

    /// Flushes and merges what was imported, as Cassandra's tables are.
    pub async fn settle(&self) -> Result<()> {
        for step in ["force_flush", "force_merge"] {
            self.service.fetch(&format!("/internal/{step}")).await?;
            tokio::time::sleep(Duration::from_secs(3)).await;
        }
        Ok(())
    }

    pub fn disk_bytes(&self) -> Result<u64> {
        Ok(bytes_under(&self.data.path().join("data"))?
            + bytes_under(&self.data.path().join("indexdb"))?)
    }
}

pub fn bytes_under(folder: &Path) -> Result<u64> {
    let mut bytes = 0;
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        bytes += if metadata.is_dir() {
            bytes_under(&entry.path())?
        } else {
            metadata.len()
        };
    }
    Ok(bytes)
}
