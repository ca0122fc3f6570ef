//! Reaches nodes whose own addresses lie behind NAT, Docker or a port forward.

use std::net::{IpAddr, SocketAddr};

use scylla::errors::TranslationError;
use scylla::policies::address_translator::{AddressTranslator, UntranslatedPeer};

#[derive(Clone, Debug)]
pub struct Translation {
    announced: IpAddr,
    /// A host and a port.
    pub reached_at: String,
}

impl Translation {
    /// The driver knows a node by its address alone, so a port on the left is accepted and unused.
    pub fn parse(text: &str) -> Result<Self, String> {
        let parse = || {
            let (from, to) = text.trim().split_once('=')?;
            let with_port = || Some(from.parse::<SocketAddr>().ok()?.ip());
            to.rsplit_once(':')?.1.parse::<u16>().ok()?;
            Some(Self {
                announced: from.parse().ok().or_else(with_port)?,
                reached_at: to.to_owned(),
            })
        };
        parse().ok_or_else(|| "use the node's own address and where it is reached, such as 172.18.0.2=localhost:9043".to_owned())
    }
}

/// A node that no rule names is reached at its own address.
pub struct Translator(pub Vec<Translation>);

#[async_trait::async_trait]
impl AddressTranslator for Translator {
    async fn translate_address(
        &self,
        peer: &UntranslatedPeer,
    ) -> Result<SocketAddr, TranslationError> {
        let announced = peer.untranslated_address();
        translated(&self.0, announced)
            .await
            .ok_or(TranslationError::NoRuleForAddress(announced))
    }
}

/// `None` if the rule's host does not resolve.
pub async fn translated(rules: &[Translation], announced: SocketAddr) -> Option<SocketAddr> {
    let Some(rule) = rules.iter().find(|rule| rule.announced == announced.ip()) else {
        return Some(announced);
    };
    let found = tokio::net::lookup_host(&rule.reached_at).await;
    // As the driver does for `--nodes`, it prefers IPv4.
    found.into_iter().flatten().min_by_key(SocketAddr::is_ipv6)
}
