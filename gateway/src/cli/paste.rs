//! Commands for people to paste into a shell. Whatever text goes into one arrives as one argument.

use std::path::Path;

use pubgate_openapi::Identity;

use super::Context;
use crate::config::{Config, DEFAULT_DATA_DIR};
use crate::text::is_hazardous;

/// Variables that the command needs too, and whose values are only paths.
const CARRIED: [&str; 2] = ["PUBGATE_AUTH__SECRET_FILE", "PUBGATE_FETCH__CA_FILE"];

/// The command that fetches `identity` from the gateway at `url`, when run in this directory.
pub(super) fn fetch_command(
    cx: &Context,
    config: &Config,
    url: &str,
    identity: &Identity,
) -> String {
    let carried =
        CARRIED.iter().filter_map(|name| Some(format!("{name}={}", quoted(cx.variable(name)?))));
    let mut words: Vec<_> = carried.collect();
    words.extend([quoted(&program()), "fetch".into(), quoted(&identity.namespace)]);
    let data_dir = Some(&config.data_dir).filter(|&path| path != Path::new(DEFAULT_DATA_DIR));
    let flags = identity.query().into_iter().chain([("url", url.into())]);
    let paths = [("config", cx.sources.file.as_ref()), ("data-dir", data_dir)];
    let paths =
        paths.into_iter().filter_map(|(flag, path)| Some((flag, path?.display().to_string())));
    words.extend(flags.chain(paths).map(|(flag, value)| {
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        format!("--{flag}{joint}{}", quoted(&value))
    }));
    words.join(" ")
}

/// `pubgate` if that finds this very program, and otherwise the path that it was started by.
fn program() -> String {
    let this = std::env::current_exe().and_then(|path| path.canonicalize()).ok();
    let name = format!("pubgate{}", std::env::consts::EXE_SUFFIX);
    let search = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&search).find_map(|folder| folder.join(&name).canonicalize().ok());
    // Cargo adds to PATH for the programs that it runs, which a shell's own PATH does not have.
    if this.is_some() && found == this && std::env::var_os("CARGO").is_none() {
        return "pubgate".into();
    }
    std::env::args_os().next().map_or(name, |started| started.to_string_lossy().into_owned())
}

/// `text` as one word of a POSIX shell, with nothing in it that a terminal would act on.
fn quoted(text: &str) -> String {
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
