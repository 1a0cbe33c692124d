//! Lists publications a page at a time, from either listener.

use pubgate_openapi::{Publication, PublicationPage};
use reqwest::Method;

use crate::connection::Connection;
use crate::{Client, Error};

impl Client {
    /// The live publications that the token may read, in one namespace or in all. With `ended`, also
    /// those that have expired or been retired.
    pub async fn list(
        &self,
        namespace: Option<&str>,
        ended: bool,
    ) -> Result<Vec<Publication>, Error> {
        Pages { connection: &self.connection, path: &["v1", "publications"], progress: &|_| () }
            .all(namespace, ended)
            .await
    }
}

pub(crate) struct Pages<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) path: &'a [&'a str],
    pub(crate) progress: &'a (dyn Fn(u64) + Send + Sync),
}

impl Pages<'_> {
    pub(crate) async fn all(
        &self,
        namespace: Option<&str>,
        ended: bool,
    ) -> Result<Vec<Publication>, Error> {
        let (mut publications, mut cursor) = (Vec::new(), None);
        loop {
            let page = self.one(namespace, ended, cursor.as_deref()).await?;
            (self.progress)(page.publications.len() as u64);
            publications.extend(page.publications);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(publications);
            }
        }
    }

    pub(crate) async fn one(
        &self,
        namespace: Option<&str>,
        ended: bool,
        cursor: Option<&str>,
    ) -> Result<PublicationPage, Error> {
        let query =
            [("namespace", namespace), ("all", ended.then_some("true")), ("cursor", cursor)];
        self.connection.send(Method::GET, self.path, |request| request.query(&query)).await?.json()
    }
}
