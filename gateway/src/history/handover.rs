//! Keeps applies in different wires of one scope from overlapping.
//!
//! Each wire's history is a record of its own, so its conditional write alone would let two wires
//! both win, each having been planned without the other. To prevent that, an apply does this before
//! it commits:
//!
//! 1. If its wire is not the hosted one, it marks its own record as `claimed`, unless it is already.
//! 2. It reads the other wires' records.
//! 3. It rewrites each of them that is claimed or hosted, and clears the claim.
//!
//! Of two overlapping applies, at least one sees the other's record in step 2, and its rewrite makes
//! the other's commit fail. An apply in the hosted wire normally has nothing to write here. None of
//! these writes changes what readers see, and a claim that a crash leaves behind blocks nothing.

use pubgate_storage::{Commit, Record};

use super::Histories;
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, ScopeHistories};
use crate::store::Attempt;

impl Histories {
    /// Ensures that no apply in another wire can commit unnoticed after `planned` was read. Returns
    /// the record that this apply must use as the base of its commit.
    pub(super) async fn exclude_other_wires(
        &self,
        id: &HistoryId,
        planned: &ScopeHistories,
    ) -> Result<Attempt<Record<HistoryRecord>>, Error> {
        let own = planned.record(id.wire);
        let is_hosted = planned.hosted_wire() == Some(id.wire);
        let (own, scope) = match own.filter(|own| is_hosted || own.body.claimed) {
            Some(own) => (own.clone(), planned.clone()),
            None => {
                let Attempt::Done(own) = self.set_claim(id, own, true).await? else {
                    return Ok(Attempt::Raced);
                };
                (own.clone(), self.read_other_wires(id, Some(own)).await?)
            }
        };
        if scope.version() != planned.version() {
            return Ok(Attempt::Raced);
        }
        for (wire, record) in scope.records().iter().filter(|(wire, _)| *wire != id.wire) {
            if (record.body.claimed || scope.hosted_wire() == Some(*wire))
                && let Attempt::Raced =
                    self.set_claim(&id.scope_id().history(*wire), Some(record), false).await?
            {
                return Ok(Attempt::Raced);
            }
        }
        Ok(Attempt::Done(own))
    }

    async fn set_claim(
        &self,
        id: &HistoryId,
        base: Option<&Record<HistoryRecord>>,
        claimed: bool,
    ) -> Result<Attempt<Record<HistoryRecord>>, Error> {
        let mut next = self.next_state(HistoryRecord::of(id, base));
        next.claimed = claimed;
        Ok(match self.repository.commit(&id.record_name(), base, next).await? {
            Commit::Won(record) => Attempt::Done(record),
            Commit::Superseded(_) | Commit::Lost(_) => Attempt::Raced,
        })
    }
}
