//! What a widened column reaches decides whether the step is relaxing.

use super::meaning::{edited, only};
use super::outline;

#[test]
fn a_widening_is_breaking_where_it_reaches_what_may_not_take_it() {
    let lines = include_str!("../../fixtures/widenings.txt").lines();
    let mut lines = lines.filter(|line| !line.starts_with('#'));
    let schema = lines.next().unwrap();
    let wrong = lines.filter(|line| {
        let [class, wider, query] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
        let script = format!("{schema} CREATE VIEW v AS {query}");
        only(edited(&script, "n INTEGER", &format!("n {wider}"))).class.as_str() != class
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_foreign_key_is_widened_on_both_sides_or_breaks() {
    let keys = "CREATE TABLE a (x INT PRIMARY KEY); CREATE TABLE b (y INT REFERENCES a (x))";
    for (column, other) in [("x", "main.b.y"), ("y", "main.a.x")] {
        let step = only(edited(keys, &format!("{column} INT"), &format!("{column} BIGINT")));
        assert_eq!(step.class.as_str(), "breaking");
        assert!(step.consequence.contains(&format!("the foreign key between it and {other}")));
    }
    assert_eq!(
        outline(&edited(keys, keys, &keys.replace("INT", "BIGINT"))),
        ["relaxing retype_column:main.a:x", "relaxing retype_column:main.b:y"]
    );
}
