//! Reads stored objects back, and reports those that cannot be served.

use std::collections::HashMap;

use pubgate_openapi::{Damage, VerifyReport, make};
use pubgate_storage::Key;

use super::Maintenance;
use crate::error::Error;
use crate::format::{Generation, Reason};
use crate::publications::{NamespaceFilter, Row};

impl Maintenance {
    /// Reads the objects of one page of live publications whole, each once. With `repair`, those
    /// that are missing or damaged are retired, so that the next worker builds them again.
    pub(crate) async fn verify(
        &self,
        filter: NamespaceFilter<'_>,
        cursor: Option<&str>,
        repair: bool,
    ) -> Result<VerifyReport, Error> {
        let (rows, next_cursor) = self.publications.walk(filter, cursor).await?;
        let mut report = make!(VerifyReport { next_cursor });
        let mut examined: HashMap<Key, Option<String>> = HashMap::new();
        for Row { namespace, key, record } in rows {
            let record = match record {
                Ok(record) => record,
                Err(detail) => {
                    report.checked += 1;
                    report.damaged.push(make!(Damage { namespace, key, detail }));
                    continue;
                }
            };
            let Some(generation) = self.publications.live_in(Some(&record)) else { continue };
            let Generation { object, contents, .. } = generation;
            report.checked += 1;
            if !examined.contains_key(&object.name) {
                examined.insert(object.name.clone(), self.objects.damage(object, contents).await?);
            }
            let Some(detail) = examined[&object.name].clone() else { continue };
            let repaired = repair
                && self.publications.retire(&key, generation, &record, Reason::Damaged).await?;
            let manifest_id = Some(generation.manifest_id.clone());
            report.damaged.push(make!(Damage { namespace, key, manifest_id, detail, repaired }));
        }
        Ok(report)
    }
}
