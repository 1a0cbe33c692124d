//! `[workers]` and `[[warm]]`: the catalogs that the gateway publishes by itself.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pubgate_catalog::Wire;
use secrecy::SecretString;
use url::Url;

use super::Proxy;
use super::location::{Location, Source};
use super::reader::Section;
use super::values::{BaseUrl, Label, Namespace, Setting};

const WHICH_NAMESPACE: &str = "the namespace to publish it in";
const WHICH_SCOPE: &str = "the scope whose callers may all see it, such as \"public\"";

/// A live worker that the gateway pulls from or proxies. It is bound to one namespace.
#[derive(Clone, Debug)]
pub(crate) struct Worker {
    pub(crate) url: Url,
    pub(crate) namespace: String,
    /// `catalog`, `scope` and `wire` are optional only for a proxied worker. The gateway cannot
    /// pull from a worker that lacks any of them.
    pub(crate) catalog: Option<String>,
    pub(crate) scope: Option<String>,
    pub(crate) wire: Option<Wire>,
    /// `None` means that a pull uses the envelope's SHA-256.
    pub(crate) revision: Option<String>,
    pub(crate) token: Option<SecretString>,
    /// Attach options: text, numbers and booleans.
    pub(crate) options: BTreeMap<String, serde_json::Value>,
    pub(crate) proxy: Option<Proxy>,
}

impl Worker {
    pub(super) fn read_all(section: &Section) -> BTreeMap<String, Self> {
        let read = |name: &String| {
            Some((name.clone(), section.section(name, |section| Self::read(name, section))?))
        };
        section.keys().filter_map(read).collect()
    }

    fn read(name: &str, section: &Section) -> Option<Self> {
        fn get<T: Setting>(section: &Section, is_needed: bool, key: &str, what: &str) -> Option<T> {
            if is_needed { section.required(key, what) } else { section.optional(key) }
        }
        let url = section.required::<BaseUrl>("url", "the worker's HTTP address");
        let proxy = Proxy::read(name, section);
        let pulls = proxy.is_none();
        let needs_scope = proxy.as_ref().is_none_or(|proxy| proxy.shared);
        let catalog = get(section, pulls, "catalog", "the name that the worker attaches it by");
        let namespace = get(section, pulls, "namespace", WHICH_NAMESPACE);
        let scope = get(section, needs_scope, "scope", WHICH_SCOPE).map(|Label(text)| text);
        let wire =
            get(section, pulls, "wire", "the wire that the worker speaks, such as vgi.v2/2.2");
        let revision = section.optional("revision").map(|Label(text)| text);
        let (token, options) =
            (section.secret("token"), section.section("options", attach_options));
        Some(Self {
            url: url?.0,
            namespace: namespace.map_or_else(|| name.to_owned(), |Namespace(text)| text),
            catalog,
            scope,
            wire,
            revision,
            token,
            options,
            proxy,
        })
    }

    /// Returns the catalog, scope and wire for a pull, or `None` if any of them is not set.
    pub(crate) fn pull(&self) -> Option<(&str, &str, Wire)> {
        Some((self.catalog.as_deref()?, self.scope.as_deref()?, self.wire?))
    }
}

fn attach_options(section: &Section) -> BTreeMap<String, serde_json::Value> {
    let read = |name: &String| {
        let text: String = section.optional(name)?;
        let typed = section.is_bare(name).then(|| text.replace('_', "").parse().ok()).flatten();
        Some((name.clone(), typed.unwrap_or(text.into())))
    };
    section.keys().filter_map(read).collect()
}

/// One thing to warm at startup, and hourly afterwards.
#[derive(Clone, Debug)]
pub(crate) enum Warm {
    /// Every live publication of a namespace.
    Namespace(String),
    File(WarmFile),
    /// A worker, by its name in `[workers]`.
    Source(String),
}

/// A catalog file to publish. The version and wire default to the file's own, and the revision to
/// its SHA-256.
#[derive(Clone, Debug)]
pub(crate) struct WarmFile {
    pub(crate) namespace: String,
    pub(crate) scope: String,
    pub(crate) revision: Option<String>,
    pub(crate) version: Option<i64>,
    pub(crate) wire: Option<Wire>,
    /// A path, or the URL of a folder in a store.
    pub(crate) file: PathBuf,
    /// Where readers find the data files. `None` means the location of `file`.
    pub(crate) location: Option<String>,
    /// Whether startup also deploys the file, making it the hosted catalog.
    pub(crate) deploy: bool,
    /// The steps and rules that the deployment accepts, as `pubgate deploy --allow` names them.
    pub(crate) allow: Vec<String>,
}

impl Warm {
    pub(super) fn read(section: &Section, workers: &[&String]) -> Option<Self> {
        let refuse_all = |keys: &[&str], fault: &str| {
            keys.iter().filter(|key| section.has(key)).for_each(|key| section.fault(key, fault));
        };
        if !section.has("file") {
            refuse_all(&["deploy", "allow"], "needs a file to deploy");
        }
        if section.has("source") {
            refuse_all(
                &["namespace", "scope", "revision", "version", "wire", "file", "location"],
                "does not go with source, whose [workers] entry gives the identity",
            );
            let source = section.optional("source")?;
            if !workers.contains(&&source) {
                section.fault("source", format!("there is no [workers.{source}] section; add one"));
            }
            return Some(Self::Source(source));
        }
        let namespace = section.required::<Namespace>("namespace", "a namespace, or else a source");
        if !section.has("file") {
            refuse_all(
                &["scope", "revision", "version", "wire", "location"],
                "needs a file to publish; a namespace alone warms all that it holds",
            );
            return Some(Self::Namespace(namespace?.0));
        }
        let scope = section.required::<Label>("scope", WHICH_SCOPE);
        let revision = section.optional("revision").map(|Label(text)| text);
        let (version, wire) = (section.optional("version"), section.optional("wire"));
        let location = section.optional("location").map(|Location(text)| text);
        let (deploy, allow) = (section.or("deploy", false), section.list("allow"));
        if !deploy {
            refuse_all(&["allow"], "needs deploy = true");
        }
        let Source(file) = section.optional("file")?;
        let (namespace, scope) = (namespace?.0, scope?.0);
        Some(Self::File(WarmFile {
            namespace,
            scope,
            revision,
            version,
            wire,
            file,
            location,
            deploy,
            allow,
        }))
    }
}
