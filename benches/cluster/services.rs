//! The HTTP services under test, as processes.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub const ROLLUPS: [&str; 2] = ["--rollup-keyspace", "bench_rollups"];
/// Linux counts a process's CPU time in hundredths of a second.
const TICKS_PER_SECOND: f64 = 100.0;

fn port() -> String {
    std::env::var("CASSANDRA_PORT").unwrap_or_else(|_| "9042".to_owned())
}

pub fn node() -> String {
    format!("127.0.0.1:{}", port())
}

pub fn trendgate(arguments: &[&str]) -> Command {
    trendgate_on("bench", arguments)
}

pub fn trendgate_on(keyspace: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trendgate"));
    command
        .args(arguments)
        .args(["--nodes", &node(), "--keyspace", keyspace]);
    command
}

pub struct Service {
    process: Child,
    pub url: String,
    client: reqwest::Client,
    /// It keeps no connection.
    one_off_client: reqwest::Client,
}

pub async fn size_of_body(mut response: reqwest::Response) -> Result<usize> {
    let mut bytes = 0;
    while let Some(chunk) = response.chunk().await? {
        bytes += chunk.len();
    }
    Ok(bytes)
}

impl Drop for Service {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

impl Service {
    pub async fn start(command: impl FnOnce(u16) -> Command, ready: &str) -> Result<Self> {
        let port = std::net::TcpListener::bind("127.0.0.1:0")?
            .local_addr()?
            .port();
        let process = command(port).stdout(Stdio::null()).spawn()?;
        let client = || reqwest::Client::builder().no_proxy();
        let mut service = Self {
            process,
            url: format!("http://127.0.0.1:{port}"),
            client: client().build()?,
            one_off_client: client().pool_max_idle_per_host(0).build()?,
        };
        while service.fetch(ready).await.is_err() {
            ensure!(
                service.process.try_wait()?.is_none(),
                "a service did not start"
            );
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(service)
    }

    /// It logs each request, to a file.
    pub async fn trendgate(flags: &[&str]) -> Result<Self> {
        Self::trendgate_on("bench", flags).await
    }

    pub async fn trendgate_on(keyspace: &str, flags: &[&str]) -> Result<Self> {
        Self::trendgate_with(&[], keyspace, flags).await
    }

    pub async fn trendgate_with(
        variables: &[(&str, &str)],
        keyspace: &str,
        flags: &[&str],
    ) -> Result<Self> {
        let log = tempfile::tempfile()?;
        let command = |port: u16| {
            let mut command = trendgate_on(
                keyspace,
                &["serve", "--listen", &format!("127.0.0.1:{port}")],
            );
            command
                .args(flags)
                .envs(variables.iter().copied())
                .stderr(log);
            command
        };
        Self::start(command, "/readyz").await
    }

    pub async fn python() -> Result<Self> {
        let python =
            std::env::var("BENCH_PYTHON").context("run benches/run, which sets BENCH_PYTHON")?;
        let command = |listen: u16| {
            let mut command = Command::new(python);
            command.args([
                "-B",
                "-m",
                "uvicorn",
                "service:app",
                "--log-level",
                "error",
                "--timeout-keep-alive",
                "600",
                "--port",
                &listen.to_string(),
            ]);
            command
                .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/python"))
                .env("CASSANDRA_PORT", port());
            command
        };
        Self::start(command, "/openapi.json").await
    }

    async fn send_by(&self, client: &reqwest::Client, path: &str) -> Result<reqwest::Response> {
        let request = client.get(format!("{}{path}", self.url));
        Ok(request.send().await?.error_for_status()?)
    }

    pub async fn send(&self, path: &str) -> Result<reqwest::Response> {
        self.send_by(&self.client, path).await
    }

    pub async fn post(&self, path: &str, body: String) -> Result<()> {
        self.client
            .post(format!("{}{path}", self.url))
            .body(body)
            .send()
            .await?
            .error_for_status()?;
        Ok(())
    }

    /// Takes the whole body, and returns its size.
    pub async fn fetch(&self, path: &str) -> Result<usize> {
        size_of_body(self.send(path).await?).await
    }

    /// The same on a new connection, as curl would.
    pub async fn fetch_anew(&self, path: &str) -> Result<usize> {
        size_of_body(self.send_by(&self.one_off_client, path).await?).await
    }

    pub async fn json(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_slice(
            &self.send(path).await?.bytes().await?,
        )?)
    }

    pub async fn cluster_reads(&self) -> Result<f64> {
        self.metric("cluster_reads_total").await
    }

    pub async fn metric(&self, name: &str) -> Result<f64> {
        let metrics = self.send("/metrics").await?.text().await?;
        metrics
            .lines()
            .find_map(|line| {
                line.strip_prefix(&format!("trendgate_{name} "))?
                    .parse()
                    .ok()
            })
            .context("no such metric")
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.process), signal)?)
    }

    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process.id()))?;
        Ok(stat
            .split(' ')
            .skip(13)
            .take(2)
            .map(str::parse::<f64>)
            .sum::<Result<f64, _>>()?
            / TICKS_PER_SECOND)
    }

    pub fn peak_mib(&self) -> Result<f64> {
        peak_mib(&self.process)
    }
}

/// It fails once the process has ended.
pub fn peak_mib(process: &Child) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .trim_end_matches("kB")
            .trim()
            .parse::<f64>()
            .ok()
    });
    Ok(kib.context("no VmHWM")? / 1_024.0)
}
