//! Reaching a bucket with the `GOOGLE_*` variables.

use anyhow::{Context, Result, ensure};
use object_store::gcp::{
    GoogleCloudStorage, GoogleCloudStorageBuilder, GoogleConfigKey as Setting,
};
use object_store::{ClientConfigKey, RetryConfig};

use super::fault::Variables;

pub const VARIABLES: Variables = Variables {
    credentials: "GOOGLE_APPLICATION_CREDENTIALS",
    address: "GOOGLE_BASE_URL",
};

const CREDENTIALS: [Setting; 4] = [
    Setting::ApplicationCredentials,
    Setting::ServiceAccount,
    Setting::ServiceAccountKey,
    Setting::BearerToken,
];

pub fn open(
    bucket: &str,
    timeout: Option<String>,
    retry: RetryConfig,
) -> Result<GoogleCloudStorage> {
    let mut builder = GoogleCloudStorageBuilder::from_env();
    // With none of these the client would ask a metadata address that nobody has named.
    let has_credentials = CREDENTIALS
        .iter()
        .any(|setting| builder.get_config_value(setting).is_some())
        || std::env::var("GCE_METADATA_HOST").is_ok();
    ensure!(
        has_credentials,
        "there are no credentials for Google Cloud Storage: set GOOGLE_APPLICATION_CREDENTIALS or, for the \
         account of a machine or a pod, GCE_METADATA_HOST"
    );
    if let Some(timeout) = timeout {
        builder = builder.with_config(Setting::Client(ClientConfigKey::Timeout), timeout);
    }
    let builder = builder.with_bucket_name(bucket).with_retry(retry);
    builder
        .build()
        .context("the GOOGLE_* variables are not valid")
}
