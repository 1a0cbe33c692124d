//! The console's pages of a large catalog.

use anyhow::Context;
use serde_json::Value;

use crate::input::Input;
use crate::median;
use crate::process::{Server, timed};

pub(crate) async fn report(inputs: &[Input]) -> anyhow::Result<()> {
    println!("| Input | First page, ms | Later page, ms | Search, ms |\n|---|--:|--:|--:|");
    for input in inputs {
        let server = Server::start("memory://").await?;
        let published: Value = server.put(input, 1).send().await?.json().await?;
        let key = published["key"].as_str().context("it was not published")?;
        let page = async |search: &str| {
            let request = server.console(&format!("bench/catalogs/{key}")).query(&[("q", search)]);
            anyhow::Ok(timed(request, 200).await? * 1e3)
        };
        let first = page("").await?;
        let [mut later, mut searches] = [const { Vec::new() }; 2];
        for search in ["e", "id", "order", "main name", "no such thing"] {
            later.push(page("").await?);
            searches.push(page(search).await?);
        }
        println!(
            "| {} | {first:.0} | {:.1} | {:.1} |",
            input.name,
            median(later),
            median(searches)
        );
    }
    Ok(())
}
