//! Every curl example of the README and `docs/` works against the demo.

use crate::harness::*;

#[tokio::test]
async fn every_curl_example_works() {
    let api = Service::start("demo").await;
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let downloads = tempfile::tempdir().unwrap();
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let text: String = pages
        .filter(|path| path.extension().is_some_and(|kind| kind == "md"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    let examples: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("curl "))
        .collect();
    assert!(examples.len() > 10);
    for example in examples {
        assert!(example.contains("http://127.0.0.1:8080/"), "{example}");
        let is_stream = example.contains("/stream");
        let options = format!(
            "curl --silent --show-error --fail-with-body --noproxy '*' --max-time {} ",
            if is_stream { 3 } else { 60 }
        );
        let line = example
            .replace("http://127.0.0.1:8080", &api.url)
            .replacen("curl ", &options, 1);
        let output = tokio::process::Command::new("sh")
            .args(["-c", &line])
            .current_dir(&downloads)
            .output()
            .await
            .unwrap();
        let body = String::from_utf8_lossy(&output.stdout);
        assert!(
            if is_stream {
                body.contains("event: snapshot")
            } else {
                output.status.success()
            },
            "{example}\n{body}"
        );
        // The sample's outage moves with the clock, so at some hours it falls within an example's filter.
        let is_of_the_outage = body.contains(r#""hint":"No reading of \"L3-Z04.CO2\" holds"#);
        assert!(
            (is_of_the_outage || !body.contains("\"hint\""))
                && (is_stream || !body.contains("\"rows\":[]")),
            "{example}\n{body}"
        );
    }
}
