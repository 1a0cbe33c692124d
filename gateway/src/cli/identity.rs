//! The flags that name a publication, or filter the publications of a namespace.

use std::cmp::Reverse;

use pubgate_catalog::Wire;
use pubgate_client::Admin;
use pubgate_openapi::{Identity, Publication, PublicationState, is_sha256_hex, make};

use super::failure::Usage;
use super::output::Activity;

/// A namespace, as the first argument or as a flag.
#[derive(clap::Args)]
#[group(id = "which_namespace", multiple = false)]
pub(super) struct Namespace {
    /// The catalog's namespace
    #[arg(value_name = "NAMESPACE", value_parser = namespace)]
    name: Option<String>,
    /// The namespace, given as a flag
    #[arg(short = 'n', long = "namespace", value_name = "NAMESPACE", value_parser = namespace)]
    flag: Option<String>,
}

impl Namespace {
    pub(super) fn get(&self) -> Option<&str> {
        self.name.as_deref().or(self.flag.as_deref())
    }

    pub(super) fn required(&self) -> Result<&str, Usage> {
        self.get().ok_or_else(|| Usage("name a namespace; `pubgate list` shows them".into()))
    }
}

pub(super) fn namespace(text: &str) -> Result<String, pubgate_openapi::InvalidIdentity> {
    pubgate_openapi::validate_namespace(text).map(|()| text.into())
}

/// The flags for an identity's fields other than its namespace. Each command checks for those that
/// it requires.
#[derive(clap::Args)]
#[group(id = "identity")]
#[command(next_help_heading = "Identity")]
pub(super) struct IdentityArgs {
    /// The shared scope, all of whose callers see the same catalog
    #[arg(long, conflicts_with = "attachment")]
    pub(super) scope: Option<String>,
    /// In place of a scope: the SHA-256 of an attachment's handle
    #[arg(long, value_name = "HEX")]
    pub(super) attachment: Option<String>,
    /// The revision: the publisher's label for the catalog
    #[arg(long)]
    pub(super) revision: Option<String>,
    /// The catalog version
    #[arg(long, allow_negative_numbers = true)]
    pub(super) version: Option<i64>,
    /// The wire, such as vgi.v3/3.2
    #[arg(long)]
    pub(super) wire: Option<Wire>,
    /// The negotiated capability profiles, where the contents depend on them
    #[arg(long, value_name = "PROFILE,...", value_delimiter = ',')]
    pub(super) profiles: Vec<String>,
}

/// The owner of an attachment. The internal listener needs it, because there the caller is not the
/// owner.
#[derive(clap::Args)]
#[command(next_help_heading = "Identity")]
pub(super) struct Owner {
    /// With --attachment: the subject of its owner's token
    #[arg(long, requires = "attachment")]
    subject: Option<String>,
    /// With --attachment: the issuer of that token
    #[arg(long, requires = "attachment", default_value = crate::config::OWN_ISSUER)]
    issuer: String,
}

impl Owner {
    pub(super) fn of(&self, identity: Identity) -> Result<Identity, Usage> {
        match (&identity.attachment, &self.subject) {
            (None, _) => Ok(identity),
            (Some(_), Some(subject)) => Ok(identity.owned_by(&self.issuer, subject)),
            (Some(_), None) => Err(Usage("give --subject, the owner of the attachment".into())),
        }
    }
}

impl IdentityArgs {
    pub(super) fn has_audience(&self) -> bool {
        self.scope.is_some() || self.attachment.is_some()
    }

    /// Returns the scope if `--scope` is the only identity flag that was given.
    pub(super) fn scope_alone(&self) -> Option<&str> {
        let Self { scope, attachment: _, revision, version, wire, profiles } = self;
        let is_alone =
            revision.is_none() && version.is_none() && wire.is_none() && profiles.is_empty();
        scope.as_deref().filter(|_| is_alone)
    }

    pub(super) fn require_audience(&self) -> Result<(), Usage> {
        let missing =
            "say who may see the catalog: --scope NAME (such as public) or --attachment HEX";
        if self.has_audience() { Ok(()) } else { Err(Usage(missing.into())) }
    }

    /// Refuses a `--version` that is not the version of the catalog called `name`.
    pub(super) fn require_version(&self, name: &str, version: i64) -> anyhow::Result<()> {
        match self.version.filter(|given| *given != version) {
            Some(given) => anyhow::bail!(
                "{name} has version {version}, not {given}; leave --version out, or change the catalog"
            ),
            None => Ok(()),
        }
    }

    /// Builds an identity from the flags, using the arguments as defaults for those that were left
    /// out.
    pub(super) fn complete(
        &self,
        namespace: &str,
        revision: &str,
        version: i64,
        wire: Wire,
    ) -> Result<Identity, Usage> {
        self.require_audience()?;
        let identity = make!(Identity {
            namespace: namespace.into(),
            revision: self.revision.as_deref().unwrap_or(revision).into(),
            version: self.version.unwrap_or(version),
            wire: self.wire.unwrap_or(wire).to_string(),
            scope: self.scope.clone(),
            attachment: self.attachment.as_deref().map(str::to_lowercase),
        });
        let identity = identity.with_profiles(&self.profiles);
        identity.validate().map_err(|fault| Usage(fault.to_string()))?;
        Ok(identity)
    }

    /// Whether `identity` agrees with every flag that was given.
    pub(super) fn matches(&self, identity: &Identity) -> bool {
        let attachment = self.attachment.as_deref().map(str::to_lowercase);
        (self.scope.is_none() || self.scope == identity.scope)
            && (attachment.is_none() || attachment == identity.attachment)
            && self.revision.as_ref().is_none_or(|revision| names_revision(revision, identity))
            && self.version.is_none_or(|version| version == identity.version)
            && self.wire.is_none_or(|wire| wire.as_str() == identity.wire)
            && self.profiles.iter().all(|profile| identity.profiles.contains(profile))
    }

    /// The matching live publications, by namespace and then newest first.
    pub(super) async fn find(
        &self,
        admin: &Admin,
        namespace: Option<&str>,
    ) -> anyhow::Result<Vec<Publication>> {
        let activity = Activity::new("Listing");
        Ok(self.pick(activity.count_pages(admin).list(namespace).await?))
    }

    /// Like [`Self::find`], but includes publications that have expired or were retired.
    pub(super) async fn find_all(
        &self,
        admin: &Admin,
        namespace: Option<&str>,
    ) -> anyhow::Result<Vec<Publication>> {
        let activity = Activity::new("Listing");
        Ok(self.pick(activity.count_pages(admin).list_all(namespace).await?))
    }

    /// Those of `found` that match, by namespace and then newest first.
    pub(super) fn pick(&self, mut found: Vec<Publication>) -> Vec<Publication> {
        found.retain(|publication| self.matches(&publication.identity));
        found.sort_by_cached_key(|one| (one.identity.namespace.clone(), Reverse(one.published_at)));
        found
    }
}

/// Whether `given` is the identity's revision. A revision that is a digest may be shortened to its
/// first seven or more digits.
pub(super) fn names_revision(given: &str, identity: &Identity) -> bool {
    let digits = given.trim_end_matches("...");
    let abbreviates = digits.len() >= 7 && is_sha256_hex(&identity.revision);
    given == identity.revision || (abbreviates && identity.revision.starts_with(digits))
}

pub(super) fn is_live(publication: &Publication) -> bool {
    publication.state == PublicationState::Live
}
