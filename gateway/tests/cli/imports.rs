//! The gateway's modules import in one direction only.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Any later module may import these. Each of these may import only what its own row lists.
const FOUNDATION: &[(&str, &[&str])] = &[
    ("text", &[]),
    ("error", &[]),
    ("config", &["text"]),
    ("telemetry", &["config"]),
    ("runtime", &["error"]),
    ("format", &["error"]),
    ("store", &["error", "runtime", "format"]),
];

/// Each of these may import the foundation and what its row lists.
const SERVICES: &[(&str, &[&str])] = &[
    ("auth", &[]),
    ("listen", &[]),
    ("sources", &[]),
    ("workers", &[]),
    ("attachments", &[]),
    ("intake", &[]),
    ("objects", &["intake"]),
    ("publications", &["intake", "objects"]),
    ("leases", &["publications"]),
    ("history", &["intake", "objects", "publications"]),
    ("catalogs", &["history"]),
    (
        "maintenance",
        &[
            "sources",
            "workers",
            "attachments",
            "intake",
            "objects",
            "publications",
            "leases",
            "history",
        ],
    ),
    (
        "attach",
        &[
            "auth",
            "workers",
            "attachments",
            "intake",
            "objects",
            "publications",
            "leases",
            "history",
        ],
    ),
    (
        "http",
        &[
            "attach",
            "auth",
            "workers",
            "intake",
            "objects",
            "publications",
            "leases",
            "history",
            "catalogs",
            "maintenance",
        ],
    ),
    ("console", &["http", "publications", "history", "catalogs"]),
    (
        "server",
        &[
            "attach",
            "auth",
            "listen",
            "attachments",
            "workers",
            "intake",
            "objects",
            "publications",
            "leases",
            "history",
            "catalogs",
            "maintenance",
            "http",
            "console",
        ],
    ),
    ("cli", &["maintenance", "auth", "listen", "sources", "server"]),
];

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_below(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The first segment of each path in `source` that starts at the crate's root. `depth` is the number
/// of `super::` that reach the root from this file.
fn imported(source: &str, depth: usize) -> BTreeSet<String> {
    let source = source.replace(&"super::".repeat(depth), "crate::");
    let segments = source.split("crate::").skip(1).map(|rest| {
        let name: String = rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
        assert!(!name.is_empty(), "import each module on its own line, not as `crate::{{…}}`");
        name
    });
    segments.collect()
}

#[test]
fn each_module_imports_only_what_its_row_allows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let rows = || FOUNDATION.iter().chain(SERVICES);
    let mut faults = Vec::new();
    for file in files_below(&root) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let segments: Vec<_> = path.iter().map(|segment| segment.to_str().unwrap()).collect();
        let module = segments[0];
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let (_, listed) =
            rows().find(|row| row.0 == module).unwrap_or_else(|| panic!("`{module}` needs a row"));
        let is_foundation = |name: &str| FOUNDATION.iter().any(|row| row.0 == name);
        let depth = segments.len() - usize::from(segments.last() == Some(&"mod"));
        let source = fs::read_to_string(&file).unwrap();
        let (source, _inline_tests) = source.split_once("\nmod tests {").unwrap_or((&source, ""));
        for name in imported(source, depth) {
            let is_allowed = name == module
                || listed.contains(&name.as_str())
                || (is_foundation(&name) && !is_foundation(module));
            if !is_allowed {
                faults.push(format!("{} imports crate::{name}", path.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_rows_allow_no_cycle() {
    let mut earlier = Vec::new();
    for (module, listed) in FOUNDATION.iter().chain(SERVICES) {
        assert!(
            listed.iter().all(|name| earlier.contains(name)),
            "`{module}` lists a later module"
        );
        earlier.push(module);
    }
}
