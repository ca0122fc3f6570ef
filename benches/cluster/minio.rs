//! MinIO on loopback, and DuckDB's shell as a reader of it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt};
use tempfile::TempDir;

use crate::services::Service;

const BUCKET: &str = "lake";
pub const URL: &str = "s3://lake";
const LOGIN: &str = "benchmark";

pub struct Minio {
    pub service: Service,
    _data: TempDir,
}

fn program(name: &str) -> Result<Command> {
    let folder = std::env::var("BENCH_MINIO").context("run benches/run, which sets BENCH_MINIO")?;
    Ok(Command::new(PathBuf::from(folder).join("bin").join(name)))
}

impl Minio {
    /// Its one bucket has the files of a folder.
    pub async fn with_copy_of(folder: &Path) -> Result<Self> {
        let data = tempfile::tempdir()?;
        std::fs::create_dir_all(data.path().join("data").join(BUCKET))?;
        let mut command = program("minio")?;
        let start = |port: u16| {
            command.args([
                "server",
                "--quiet",
                "--address",
                &format!("127.0.0.1:{port}"),
                "--certs-dir",
                "certs",
                "data",
            ]);
            command.envs([
                ("MINIO_ROOT_USER", LOGIN),
                ("MINIO_ROOT_PASSWORD", LOGIN),
                ("MINIO_BROWSER", "off"),
                ("MINIO_UPDATE", "off"),
            ]);
            command.current_dir(&data);
            command
        };
        let service = Service::start(start, "/minio/health/cluster").await?;
        let bucket = AmazonS3Builder::new()
            .with_endpoint(&service.url)
            .with_allow_http(true)
            .with_bucket_name(BUCKET)
            .with_access_key_id(LOGIN)
            .with_secret_access_key(LOGIN)
            .build()?;
        let local = LocalFileSystem::new_with_prefix(folder)?;
        for file in local.list(None).try_collect::<Vec<_>>().await? {
            bucket
                .put(
                    &file.location,
                    local.get(&file.location).await?.bytes().await?.into(),
                )
                .await?;
        }
        Ok(Self {
            service,
            _data: data,
        })
    }

    pub fn variables(&self) -> [(&str, &str); 3] {
        [
            ("AWS_ENDPOINT_URL", &self.service.url),
            ("AWS_ACCESS_KEY_ID", LOGIN),
            ("AWS_SECRET_ACCESS_KEY", LOGIN),
        ]
    }

    /// The milliseconds of each query, in one process that keeps footers and no rows.
    pub fn time_duckdb(&self, queries: &[String]) -> Result<Vec<f64>> {
        let address = self.service.url.trim_start_matches("http://");
        let script = format!(
            "SET autoinstall_known_extensions = false; LOAD httpfs; SET s3_endpoint = '{address}'; SET s3_use_ssl = false;
             SET s3_url_style = 'path'; SET s3_access_key_id = '{LOGIN}'; SET s3_secret_access_key = '{LOGIN}';
             SET enable_external_file_cache = false; SET parquet_metadata_cache = true; SET enable_http_metadata_cache = true;\n.mode trash\n.timer on\n{};\n",
            queries.join(";\n")
        );
        // conda-forge builds the extension itself, so it lacks DuckDB's signature.
        let mut shell = program("duckdb")?
            .args(["-unsigned", "-bail"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        shell
            .stdin
            .take()
            .context("no pipe")?
            .write_all(script.as_bytes())?;
        let printed = String::from_utf8(shell.wait_with_output()?.stdout)?;
        let seconds = printed
            .split("real ")
            .skip(1)
            .filter_map(|rest| rest.split(' ').next()?.parse::<f64>().ok());
        let times: Vec<f64> = seconds.map(|seconds| seconds * 1e3).collect();
        ensure!(times.len() == queries.len(), "DuckDB printed {printed}");
        Ok(times)
    }
}
