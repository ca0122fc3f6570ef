//! Running the binary, and calling it.

use std::process::Stdio;

use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{eventually, list};

pub struct Files(tempfile::TempDir);

impl Files {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::write(&path, contents).unwrap();
        path
    }
}

/// The arguments are split as a shell would. The host's zone is an odd one, since it must never
/// matter.
pub fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trendgate"));
    command
        .args(shlex::split(arguments).unwrap())
        .env("TZ", "Pacific/Chatham")
        .kill_on_drop(true);
    command
}

pub struct Outcome {
    pub is_ok: bool,
    pub stdout: String,
    pub stderr: String,
}

pub async fn trendgate(arguments: &str) -> Outcome {
    let output = tokio::time::timeout(
        std::time::Duration::from_secs(300),
        command(arguments).output(),
    )
    .await;
    let output = output
        .unwrap_or_else(|_| panic!("never ended: {arguments}"))
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        is_ok: output.status.success(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(self.is_ok, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn fails_saying(self, words: &[&str]) {
        assert!(
            !self.is_ok && !self.stderr.contains("panicked"),
            "{}{}",
            self.stdout,
            self.stderr
        );
        assert!(
            words.iter().all(|word| self.stderr.contains(word)),
            "{words:?} in {}",
            self.stderr
        );
    }
}

pub struct Service {
    pub url: String,
    pub process: Child,
    client: reqwest::Client,
    log: tempfile::NamedTempFile,
}

impl Service {
    /// Returns once it listens.
    pub async fn spawn(arguments: &str) -> Self {
        Self::spawn_command(command(&format!("{arguments} --listen 127.0.0.1:0"))).await
    }

    pub async fn spawn_command(mut command: Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let first_line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap();
        let first_line =
            first_line.unwrap_or_else(|| panic!("{}", std::fs::read_to_string(&log).unwrap()));
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        Self {
            url: first_line.replace("Listening on ", ""),
            process,
            client,
            log,
        }
    }

    /// Returns once it is ready.
    pub async fn start(arguments: &str) -> Self {
        Self::spawn(arguments).await.when_ready().await
    }

    pub async fn when_ready(self) -> Self {
        let service = self;
        let is_ready = async || {
            service
                .request("/readyz")
                .send()
                .await
                .unwrap_or_else(|_| panic!("{}", service.log()))
                .status()
                == 200
        };
        eventually("readiness", is_ready).await;
        service
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn request(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    /// A PromQL query as a form, which may be long.
    pub async fn promql(&self, route: &str, form: &[(&str, &str)]) -> (u16, Value) {
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(form)
            .finish();
        let response = self
            .client
            .post(format!("{}/api/v1/{route}", self.url))
            .body(form)
            .send()
            .await
            .unwrap();
        (response.status().as_u16(), response.json_body().await)
    }

    pub async fn send(&self, path: &str) -> Response {
        self.request(path).send().await.unwrap()
    }

    pub async fn answer(&self, path: &str) -> (u16, Value) {
        let response = self.send(path).await;
        (response.status().as_u16(), response.json_body().await)
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, body) = self.answer(path).await;
        assert_eq!(
            status,
            200,
            "{path}: {body}\n{:?}",
            self.log().lines().last()
        );
        body
    }

    pub async fn text(&self, path: &str) -> String {
        self.send(path)
            .await
            .error_for_status()
            .unwrap()
            .text()
            .await
            .unwrap()
    }

    /// Follows the cursor, checking that only the last page is short and that no page is empty.
    pub async fn all_rows(&self, path: &str, limit: usize) -> Vec<Value> {
        let mut rows = Vec::new();
        let mut cursor = String::new();
        loop {
            let page = self
                .get(&format!("{path}&limit={limit}&cursor={cursor}"))
                .await;
            assert!(
                cursor.is_empty() || !list(&page["rows"]).is_empty(),
                "a cursor led to no row: {path}"
            );
            rows.extend(list(&page["rows"]).clone());
            let Some(next) = page["next_cursor"].as_str() else {
                return rows;
            };
            assert_eq!(list(&page["rows"]).len(), limit, "{path}");
            cursor = next.to_owned();
        }
    }

    pub async fn metric(&self, name: &str) -> f64 {
        let text = self.text("/metrics").await;
        text.lines()
            .find_map(|line| {
                line.strip_prefix(&format!("trendgate_{name} "))?
                    .parse()
                    .ok()
            })
            .unwrap()
    }

    pub async fn cluster_reads(&self) -> f64 {
        self.metric("cluster_reads_total").await
    }

    /// The whole seconds for which it has computed, which do not depend on how busy the machine is.
    pub fn cpu_seconds(&self) -> u32 {
        let id = self.process.id().unwrap().to_string();
        let ps = std::process::Command::new("ps")
            .args(["-o", "cputimes=", "-p", &id])
            .output()
            .unwrap();
        String::from_utf8(ps.stdout)
            .unwrap()
            .trim()
            .parse()
            .unwrap()
    }

    pub async fn resident_mb(&self) -> f64 {
        let id = self.process.id().unwrap().to_string();
        let ps = Command::new("ps")
            .args(["-o", "rss=", "-p", &id])
            .output()
            .await
            .unwrap();
        String::from_utf8(ps.stdout)
            .unwrap()
            .trim()
            .parse::<f64>()
            .unwrap()
            * 1.024
            / 1e3
    }

    /// Returns once the service has taken its files up, or has refused them.
    pub async fn reload(&self) {
        let reloads = || self.log().matches("reloaded").count();
        let before = reloads();
        self.signal("-HUP").await;
        eventually("a reload", async || reloads() > before).await;
    }

    pub async fn terminate(&self) {
        self.signal("-TERM").await;
    }

    pub async fn signal(&self, signal: &str) {
        assert!(
            Command::new("kill")
                .arg(signal)
                .arg(self.process.id().unwrap().to_string())
                .status()
                .await
                .unwrap()
                .success()
        );
    }
}

pub trait JsonBody {
    async fn json_body(self) -> Value;
}

impl JsonBody for Response {
    async fn json_body(self) -> Value {
        self.text().await.unwrap().parse().unwrap()
    }
}

/// A new key, and its entry for the config.
pub async fn new_key(flags: &str) -> (String, String) {
    let made = trendgate(&format!("key new {flags}")).await.ok();
    (made.stderr.trim().to_owned(), made.stdout)
}
