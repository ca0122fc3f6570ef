//! Reaching a bucket with the `AWS_*` variables, and why that failed.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::{BackoffConfig, ClientConfigKey, RetryConfig};

const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// A request may take `timeout`, and one that fails is tried again for `retry_for`.
pub fn open(bucket: &str, timeout: Option<Duration>, retry_for: Duration) -> Result<AmazonS3> {
    ensure!(!bucket.is_empty(), "the URL names no bucket");
    let mut builder = AmazonS3Builder::from_env();
    let has = |setting: Setting| builder.get_config_value(&setting).is_some();
    // With none of these the client would wait for an EC2 metadata service, and blame the network.
    let has_credentials = has(Setting::AccessKeyId)
        || has(Setting::MetadataEndpoint)
        || has(Setting::ContainerCredentialsRelativeUri)
        || (has(Setting::ContainerCredentialsFullUri)
            && has(Setting::ContainerAuthorizationTokenFile))
        || (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn));
    ensure!(
        has_credentials,
        "there are no credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or, for \
         the role of an EC2 instance, AWS_METADATA_ENDPOINT"
    );
    let endpoint = builder
        .get_config_value(&Setting::S3Endpoint)
        .or(builder.get_config_value(&Setting::Endpoint));
    if let Some(endpoint) = endpoint {
        let uri: Option<hyper::Uri> = endpoint.parse().ok();
        let scheme = uri.as_ref().and_then(|uri| uri.scheme_str());
        ensure!(
            matches!(scheme, Some("http" | "https")),
            "AWS_ENDPOINT_URL must be a URL that starts with http:// or https://"
        );
        if scheme == Some("http") {
            builder = builder.with_config(Setting::Client(ClientConfigKey::AllowHttp), "true");
        }
    }
    if let Some(timeout) = timeout {
        builder = builder.with_config(
            Setting::Client(ClientConfigKey::Timeout),
            format!("{}s", timeout.as_secs()),
        );
    }
    // The client stops at the first of its two limits, so only that on time is left to count.
    let retry = RetryConfig {
        max_retries: usize::MAX,
        retry_timeout: retry_for,
        backoff: BackoffConfig {
            max_backoff: LONGEST_PAUSE,
            ..BackoffConfig::default()
        },
    };
    let builder = builder.with_bucket_name(bucket).with_retry(retry);
    builder.build().context("the AWS_* variables are not valid")
}

/// A failure's remedy, and its cause without the server's XML, which may repeat a session token.
pub fn explain(cause: &str) -> String {
    let says = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    let advice = if says(&["NoSuchBucket", "InvalidBucketName"]) {
        "the bucket does not exist"
    } else if says(&[
        "InvalidAccessKeyId",
        "SignatureDoesNotMatch",
        "ExpiredToken",
        "InvalidToken",
    ]) {
        "the credentials are wrong or have expired; check AWS_ACCESS_KEY_ID, \
         AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
    } else if says(&["403 Forbidden", "401 Unauthorized"]) {
        "access is denied; the credentials must be allowed to list, get and put objects"
    } else if says(&["AuthorizationHeaderMalformed", "redirect"]) {
        "the bucket is in another region; set AWS_REGION"
    } else if is_unreachable(cause) {
        "the bucket cannot be reached; check AWS_ENDPOINT_URL, AWS_REGION and the network"
    } else {
        "the request failed"
    };
    let without_xml = cause.split('<').next().unwrap_or_default();
    let code = cause.split_once("<Code>").map(|(_, rest)| rest);
    let code = code.and_then(|rest| rest.split('<').next());
    format!("{advice} ({}{})", without_xml, code.unwrap_or_default())
}

pub fn is_unreachable(cause: &str) -> bool {
    cause.contains("error sending request")
}
