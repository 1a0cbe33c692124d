//! Deploys a `[[warm]]` file, with the same steps as `pubgate deploy --create`.
//!
//! The plan is computed before anything is published, so a blocked deployment writes nothing.
//! Replicas that start together with the same file create only one history entry.

use pubgate_openapi::Identity;

use super::Maintenance;
use crate::config::WarmFile;
use crate::error::Error;
use crate::format::{HistoryId, Target};
use crate::history::ApplyCommand;
use crate::sources::{CatalogFile, Review};
use crate::store::ATTEMPTS;
use crate::text::attach::SampleTable;

/// The subject that the history shows for a deployment at startup.
const SUBJECT: &str = "pubgate-startup";

/// The outcome of a deployment.
#[derive(Clone)]
pub(crate) enum Deployment {
    /// The file is now the hosted catalog. `sequence` is the number of its history entry.
    Hosted { sequence: u64, sample: Option<SampleTable> },
    /// Nothing changed, because `allow` lacks these steps or rules.
    Blocked(Vec<String>),
}

impl Maintenance {
    pub(super) async fn deploy(
        &self,
        entry: &WarmFile,
        file: CatalogFile,
    ) -> Result<(Identity, Deployment), Error> {
        let envelope = self.intake.adopt(file.bytes.clone()).await?;
        let sha256 = envelope.sha256().to_owned();
        let revision = entry.revision.as_ref().unwrap_or(&sha256);
        let version = entry.version.unwrap_or(file.version);
        let identity =
            Identity::shared(&entry.namespace, revision, version, file.wire, &entry.scope);
        let target = Target::new(identity.clone())?;
        let id = HistoryId::of(&target)?;
        drop(envelope);

        let reviewed = file.clone();
        let review = self.runtime.compute(move || Review::of(&reviewed)).await??;
        let sample = SampleTable::of(&review.catalog);
        let stops: Vec<_> = review.stops(&entry.allow).into_iter().map(String::from).collect();
        let catalog = std::sync::Arc::new(review.catalog);

        for _ in 0..ATTEMPTS {
            let scope = self.histories.read_scope(&id.scope_id()).await?;
            let is_hosted = scope
                .hosted()
                .filter(|hosted| hosted.key == target.key && hosted.contents.sha256 == sha256);
            if let Some(hosted) = is_hosted {
                return Ok((identity, Deployment::Hosted { sequence: hosted.sequence, sample }));
            }
            let plan = self.histories.plan_unpublished(&scope, catalog.clone()).await?;
            let steps = plan.blocked(&entry.allow).map(|step| step.id.clone());
            let blockers: Vec<_> = stops.iter().cloned().chain(steps).collect();
            if !blockers.is_empty() {
                return Ok((identity, Deployment::Blocked(blockers)));
            }

            let envelope = self.intake.adopt(file.bytes.clone()).await?;
            if self.publications.publish_or_renew(&target, envelope).await?.0.diverged {
                let detail = "other contents are published under its revision; give it a new one";
                return Err(Error::InvalidRequest(detail.to_owned()));
            }
            let command = ApplyCommand {
                target: target.clone(),
                sha256: sha256.clone(),
                expected_sequence: scope.record(id.wire).map_or(0, |one| one.body.last_sequence),
                allow: entry.allow.clone(),
                subject: SUBJECT.to_owned(),
            };
            match self.histories.apply(command).await {
                // Another apply came first, so the plan is made again.
                Err(Error::StalePlan(_) | Error::PlanBlocked(_)) => {}
                applied => {
                    return Ok((
                        identity,
                        Deployment::Hosted { sequence: applied?.sequence, sample },
                    ));
                }
            }
        }
        Err(Error::contended())
    }
}
