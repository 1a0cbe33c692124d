//! Builds commands for people to paste into a shell. Each value is quoted, so it stays one
//! argument.

use std::path::Path;

use pubgate_openapi::Identity;

use super::Context;
use crate::config::{Config, DEFAULT_DATA_DIR};
use crate::text::attach::Instructions;
use crate::text::is_hazardous;

/// Variables that the printed command also needs. Their values are paths, so they are safe to
/// print.
const PATH_VARIABLES: [&str; 2] = ["PUBGATE_AUTH__SECRET_FILE", "PUBGATE_FETCH__CA_FILE"];

/// The command that fetches `identity` from the gateway at `url`, when run in this directory.
pub(super) fn fetch_command(
    cx: &Context,
    config: &Config,
    url: &str,
    identity: &Identity,
) -> String {
    let flags = identity.query().into_iter().chain([("url", url.into())]);
    command(cx, config, &["fetch", &identity.namespace], flags)
}

/// The command that attaches a hosted catalog with vgi-polars, when run in this directory. The
/// command signs its own token, unless the gateway has only external issuers and no secret.
pub(super) fn polars_command(
    cx: &Context,
    config: &Config,
    namespace: &str,
    scope: &str,
    attach: &Instructions,
) -> String {
    let python = format!("python3 -c {}", quoted(&attach.polars.replace('\n', "; ")));
    if config.auth.secret.is_none() && !config.auth.issuers.is_empty() {
        return python;
    }
    let flags =
        [("subject", "reader"), ("namespace", namespace), ("scope", scope), ("actions", "read")];
    let token = command(cx, config, &["token"], flags.map(|(flag, value)| (flag, value.into())));
    format!("PUBGATE_TOKEN=$({token}) {python}")
}

/// A `pubgate` command that reads the same settings as this process.
fn command(
    cx: &Context,
    config: &Config,
    arguments: &[&str],
    flags: impl IntoIterator<Item = (&'static str, String)>,
) -> String {
    let variables = PATH_VARIABLES
        .iter()
        .filter_map(|name| Some(format!("{name}={}", quoted(cx.variable(name)?))));
    let mut words: Vec<_> = variables.collect();
    words.push(quoted(&program()));
    words.extend(arguments.iter().map(|argument| quoted(argument)));
    let data_dir = Some(&config.data_dir).filter(|&path| path != Path::new(DEFAULT_DATA_DIR));
    let paths = [("config", cx.sources.file.as_ref()), ("data-dir", data_dir)];
    let paths =
        paths.into_iter().filter_map(|(flag, path)| Some((flag, path?.display().to_string())));
    words.extend(flags.into_iter().chain(paths).map(|(flag, value)| {
        let separator = if value.starts_with('-') { '=' } else { ' ' };
        format!("--{flag}{separator}{}", quoted(&value))
    }));
    words.join(" ")
}

/// `pubgate` if `PATH` leads to this executable, and otherwise the path that it was started by.
fn program() -> String {
    let this = std::env::current_exe().and_then(|path| path.canonicalize()).ok();
    let name = format!("pubgate{}", std::env::consts::EXE_SUFFIX);
    let search = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&search).find_map(|folder| folder.join(&name).canonicalize().ok());
    // `cargo run` extends PATH, so a match under Cargo may not be on the PATH of the user's shell.
    if this.is_some() && found == this && std::env::var_os("CARGO").is_none() {
        return "pubgate".into();
    }
    std::env::args_os().next().map_or(name, |started| started.to_string_lossy().into_owned())
}

/// Quotes `text` as one word for a POSIX shell, escaping any control characters.
pub(super) fn quoted(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:,@+".contains(&byte);
    if !text.is_empty() && text.bytes().all(is_plain) {
        text.into()
    } else if text.chars().any(is_hazardous) {
        let escape =
            |byte| if is_plain(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") };
        format!("$'{}'", text.bytes().map(escape).collect::<String>())
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
