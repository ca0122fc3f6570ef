//! Reaching a bucket with the `AWS_*` variables.

use anyhow::{Context, Result, ensure};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::{ClientConfigKey, RetryConfig};

use super::fault::Variables;

pub const VARIABLES: Variables = Variables {
    credentials: "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN",
    address: "AWS_ENDPOINT_URL and AWS_REGION",
};

pub fn open(bucket: &str, timeout: Option<String>, retry: RetryConfig) -> Result<AmazonS3> {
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
        builder = builder.with_config(Setting::Client(ClientConfigKey::Timeout), timeout);
    }
    let builder = builder.with_bucket_name(bucket).with_retry(retry);
    builder.build().context("the AWS_* variables are not valid")
}
