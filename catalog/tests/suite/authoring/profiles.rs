use arrow_schema::{DataType, Field, Schema};
use pubgate_catalog::builder::{CatalogBuilder, Column, Index};
use pubgate_catalog::model::{ConstraintDefinition, ConstraintKind, keys};
use pubgate_catalog::profiles::*;
use pubgate_catalog::{Wire, sql_field};

use super::{batches, legacy, table};

fn of(profiles: &[&str]) -> Capabilities {
    Capabilities::of(profiles).unwrap()
}

#[test]
fn capabilities_survive_their_record() {
    let mut offer = Capabilities::client_offer();
    offer.read.push("acme.later.v12".into());
    assert_eq!(Capabilities::decode(&offer.encode()), Ok(offer.clone()));
    assert_eq!(
        [offer.read.len(), offer.ddl.len(), offer.write.len(), offer.transaction.len()],
        [4, 4, 1, 1]
    );
    assert_eq!(batches(&offer.encode())[0].num_rows(), 1);
    assert!(matches!(Capabilities::decode(b"junk"), Err(ProfileError::Unreadable(_))));
}

#[test]
fn malformed_repeated_and_misfiled_names_are_refused() {
    let decoded = |names: &[&str]| {
        let mut offer = Capabilities::default();
        offer.read.extend(names.iter().map(|name| name.to_string()));
        Capabilities::decode(&offer.encode())
    };
    for name in [
        "", "v1", ".v1", "a.v0", "a.v01", "a.v", "a.v1x", "A.v1", "a..b.v1", "1a.v1", "a-b.v1",
        "a.v1\n",
    ] {
        assert_eq!(decoded(&[name]), Err(ProfileError::Malformed(name.into())));
    }
    assert_eq!(decoded(&["a.v1", "a.v1"]), Err(ProfileError::Repeated("a.v1".into())));
    assert_eq!(
        decoded(&[INDEX_DROP]),
        Err(ProfileError::Misfiled { profile: INDEX_DROP.into(), list: "ddl" })
    );
    assert_eq!(decoded(&["a_1.variant.v10"]).unwrap().read, ["a_1.variant.v10"]);
}

#[test]
fn a_null_or_empty_offer_selects_nothing() {
    for offer in [None, Some(&[][..]), Some(&Capabilities::default().encode())] {
        assert_eq!(
            Capabilities::client_offer().negotiate(offer, true),
            Ok(Capabilities::default())
        );
    }
}

#[test]
fn a_profile_goes_when_what_it_needs_is_not_selected() {
    let all = Capabilities::client_offer();
    let without = |dropped: &[&str]| {
        Capabilities::of(all.iter().filter(|name| !dropped.contains(name))).unwrap()
    };
    assert_eq!(all.select(&all, true), all);
    assert_eq!(all.select(&all, false), without(&[TRANSACTION_DDL]));
    assert_eq!(
        all.select(&without(&[CONSTRAINT_RECORDS_READ]), false),
        of(&[INDEX_DEFINITION_READ, INDEX_DEFINITION_CREATE, INDEX_DROP])
    );
    assert_eq!(
        without(&[CONSTRAINT_ENFORCE, INDEX_DEFINITION_READ]).negotiate(Some(&all.encode()), false),
        Ok(Capabilities::default_offer())
    );
}

#[test]
fn the_client_refuses_what_it_did_not_offer_and_unmet_needs() {
    let accepted = |selected: &[&str]| {
        Capabilities::client_offer().accept(&of(selected), false).map_err(|it| it.to_string())
    };
    assert_eq!(accepted(&[CONSTRAINT_RECORDS_READ, CONSTRAINT_CREATE]), Ok(()));
    assert_eq!(
        accepted(&[TYPE_TUPLE]).unwrap_err(),
        r#"the profile "vgi.type.tuple.v1" was selected but not offered"#
    );
    assert_eq!(
        accepted(&[INDEX_DROP]).unwrap_err(),
        "vgi.index.drop.v1 needs vgi.index.definition.read.v1"
    );
    assert_eq!(
        accepted(&[TRANSACTION_DDL]).unwrap_err(),
        "vgi.transaction.ddl.v1 needs support for transactions"
    );
}

#[test]
fn a_built_catalog_advertises_the_two_read_profiles_and_what_its_contents_need() {
    let plain = CatalogBuilder::new(1).table(table("t", &[("a", "INT")]));
    let built = plain.build(Wire::REFERENCE).unwrap();
    assert_eq!(built.capabilities(), of(&[CONSTRAINT_RECORDS_READ, SCALAR_EXPRESSION]));
    assert_eq!(
        built.select(&of(&[CONSTRAINT_RECORDS_READ, CONSTRAINT_ENFORCE])),
        of(&[CONSTRAINT_RECORDS_READ])
    );
    assert_eq!(plain.build(legacy()).unwrap().capabilities(), Capabilities::default());

    let indexed = plain.index(Index::new("i", "t", ["a"])).build(Wire::REFERENCE).unwrap();
    let missing = |offer| indexed.select(&offer).missing(&indexed.summary.required_profiles);
    assert_eq!(missing(Capabilities::client_offer()), [""; 0]);
    assert_eq!(missing(Capabilities::default_offer()), [INDEX_DEFINITION_READ]);
}

#[test]
fn constraints_are_created_only_under_create_and_enforce() {
    let create = |selected: &[&str], kind| {
        let mut constraint = ConstraintDefinition::default();
        constraint.kind = kind;
        let columns = Schema::new(vec![Field::new("id", DataType::Int32, false)]);
        check_create_table(&of(selected), &columns, &[constraint])
            .map_err(|error| error.to_string())
    };
    let needs = |profile| Err(format!("CREATE TABLE with constraints needs {profile}"));
    assert_eq!(
        create(&[CONSTRAINT_CREATE, CONSTRAINT_ENFORCE], ConstraintKind::PrimaryKey),
        Ok(())
    );
    assert_eq!(create(&[CONSTRAINT_CREATE], ConstraintKind::PrimaryKey), needs(CONSTRAINT_ENFORCE));
    assert_eq!(create(&[CONSTRAINT_ENFORCE], ConstraintKind::NotNull), needs(CONSTRAINT_CREATE));
    assert_eq!(
        create(&[CONSTRAINT_CREATE, CONSTRAINT_ENFORCE], ConstraintKind::Check),
        needs(SCALAR_EXPRESSION)
    );
}

#[test]
fn a_catalog_that_enforces_nothing_creates_only_plain_columns() {
    let create =
        |field: Field| check_create_table(&Capabilities::served(), &Schema::new(vec![field]), &[]);
    let required = Field::new("n", DataType::Int32, false);
    let tuple = sql_field("item", "STRUCT(element1 INT)")
        .unwrap()
        .with_metadata([(keys::LOGICAL_TYPE, "tuple")]);
    for (field, refused) in [
        (required.clone(), r#"the NOT NULL column "n""#),
        (Field::new_struct("s", vec![required.clone()], true), r#"the NOT NULL column "s.n""#),
        (Field::new_list("l", tuple, true), r#"the logical-type column "l.item""#),
        (Column::new("g", DataType::Int32).generated("1").into(), r#"the generated column "g""#),
    ] {
        assert_eq!(create(field), Err(ProfileError::Unenforced(refused.into())));
    }
    assert_eq!(create(sql_field("m", "MAP(TEXT, UUID)").unwrap()), Ok(()));
    assert_eq!(create(Column::from(required).row_id().into()), Ok(()));
}
