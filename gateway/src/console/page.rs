//! What all pages share: the frame, paging, tabs, and the wording of numbers and times.

use std::fmt::Write;
use std::ops::Range;

use askama::Template;
use axum::response::Html;
use chrono::{DateTime, Utc};
use pubgate_openapi::{Changes, Identity, is_sha256_hex};

use super::links::Href;
use crate::text::{self, is_hazardous};

/// The style sheet. It is inlined in each page, and the Content-Security-Policy names its hash.
pub(super) const STYLE: &str = include_str!("../../templates/console.css");

/// Renders a page. Control characters, and those that would reorder the text around them, are
/// replaced by escapes such as `\u202e`.
pub(super) fn render(page: &impl Template) -> Html<String> {
    let html = page.render().expect("a page is plain data").replace("\r\n", "\n");
    let mut shown = String::with_capacity(html.len());
    let mut start = 0;
    let hazards = html.char_indices().filter(|&(_, letter)| match letter {
        ' '..='~' | '\n' | '\t' => false,
        _ => is_hazardous(letter),
    });
    for (at, letter) in hazards {
        let _ = write!(shown, "{}\\u{:04x}", &html[start..at], u32::from(letter));
        start = at + letter.len_utf8();
    }
    Html(shown + &html[start..])
}

/// A link's text and target.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) text: String,
    pub(super) href: Href,
}

/// The parts that every page has: its title, its breadcrumbs and who is signed in.
#[derive(Clone)]
pub(super) struct Frame {
    pub(super) title: String,
    /// The links from the list of namespaces to this page.
    pub(super) breadcrumbs: Vec<Link>,
    pub(super) subject: Option<String>,
    now: DateTime<Utc>,
}

impl Frame {
    pub(super) fn anonymous(title: &str) -> Self {
        Self {
            title: title.into(),
            breadcrumbs: Vec::new(),
            subject: None,
            now: DateTime::UNIX_EPOCH,
        }
    }

    pub(super) fn signed_in(subject: &str, now: DateTime<Utc>) -> Self {
        Self { subject: Some(subject.into()), now, ..Self::anonymous("Namespaces") }
    }

    /// The frame of a page one level down.
    pub(super) fn enter(mut self, title: &str, href: Href) -> Self {
        self.title = title.into();
        self.breadcrumbs.push(Link { text: title.into(), href });
        self
    }

    pub(super) fn style(&self) -> &'static str {
        STYLE
    }

    pub(super) fn relative_time(&self, time: DateTime<Utc>) -> RelativeTime {
        let seconds = (time - self.now).num_seconds();
        let span = match seconds.unsigned_abs() {
            0..60 => None,
            span @ 60..3570 => Some(format!("{} min", (span + 30) / 60)),
            span @ 3570..84_600 => Some(text::counted((span + 1800) / 3600, "hour")),
            span => Some(text::counted((span + 43_200) / 86_400, "day")),
        };
        let relative = match span {
            None => "just now".to_owned(),
            Some(span) if seconds < 0 => format!("{span} ago"),
            Some(span) => format!("in {span}"),
        };
        RelativeTime { exact: text::time(time), relative }
    }
}

/// A time that is shown as, for example, `3 days ago`, with the exact time in a tooltip.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ exact }}" title="{{ exact }}">{{ relative }}</time>"#
)]
pub(super) struct RelativeTime {
    exact: String,
    relative: String,
}

impl askama::filters::HtmlSafe for RelativeTime {}

/// One page of a list whose length is known.
#[derive(Template)]
#[template(path = "parts/pager.html")]
pub(super) struct Pager {
    pub(super) shown: Range<usize>,
    total: usize,
    previous: Option<Href>,
    next: Option<Href>,
}

impl askama::filters::HtmlSafe for Pager {}

impl Pager {
    /// Pages count from 1, and a number past the end gives the last page.
    pub(super) fn new(total: usize, size: usize, page: Option<usize>, list: &Href) -> Self {
        let last = total.div_ceil(size).max(1);
        let page = page.unwrap_or(1).clamp(1, last);
        let to = |page: usize| list.clone().with("page", page);
        Self {
            shown: (page - 1) * size..total.min(page * size),
            total,
            previous: (page > 1).then(|| to(page - 1)),
            next: (page < last).then(|| to(page + 1)),
        }
    }

    pub(super) fn of<'a, T>(&self, all: &'a [T]) -> &'a [T] {
        &all[self.shown.clone()]
    }

    fn summary(&self) -> String {
        let Range { start, end } = self.shown;
        format!("{}–{} of {}", number(start + 1), number(end), number(self.total))
    }
}

/// A tab that filters a list.
pub(super) struct Tab {
    pub(super) label: &'static str,
    /// The CSS class that gives the tab the colour of the items that it lists.
    pub(super) tone: &'static str,
    pub(super) count: String,
    pub(super) href: Href,
    pub(super) is_selected: bool,
}

/// A number with thousands separators, such as `10,000`.
pub(super) fn number(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// `1 table`, `10,000 tables`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    text::counted(count, noun).replacen(&count.to_string(), &number(count), 1)
}

/// The start of a long text, on one line.
pub(super) fn clipped(text: &str, letters: usize) -> String {
    let end = text.char_indices().nth(letters).map_or(text.len(), |(at, _)| at);
    let line = text[..end].split_whitespace().collect::<Vec<_>>().join(" ");
    if end < text.len() { line + "…" } else { line }
}

/// The label of an identity's revision. A revision that is a digest is shortened.
pub(super) fn revision_label(identity: &Identity) -> String {
    match identity.revision.as_str() {
        digest if is_sha256_hex(digest) => text::short(digest).to_owned(),
        blank if blank.trim().is_empty() => format!("{blank:?}"),
        text => clipped(text, 64),
    }
}

/// Who sees a publication: its scope, or whose attachment it is.
pub(super) fn audience(identity: &Identity) -> String {
    let Identity { scope, attachment, subject, .. } = identity;
    let attachment = text::short(attachment.as_deref().unwrap_or_default());
    let owner = subject.as_deref().unwrap_or_default();
    scope.clone().unwrap_or_else(|| format!("attachment {attachment} of {owner}"))
}

/// The number of a plan's steps in each class that has any, the riskiest class first.
pub(super) fn classes(changes: &Changes) -> Vec<(&'static str, u64)> {
    let Changes { breaking, tightening, relaxing, safe, .. } = *changes;
    let all = [
        ("breaking", breaking),
        ("tightening", tightening),
        ("relaxing", relaxing),
        ("safe", safe),
    ];
    all.into_iter().filter(|&(_, count)| count > 0).collect()
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn an_age_is_rounded_to_its_largest_unit() {
        let frame = Frame::signed_in("", DateTime::UNIX_EPOCH);
        let age = |seconds| frame.relative_time(frame.now + TimeDelta::seconds(seconds)).relative;
        assert_eq!(
            [5, -59, -60, -3569, -3570, -84_599, -84_600, 2_591_990].map(age),
            [
                "just now",
                "just now",
                "1 min ago",
                "59 min ago",
                "1 hour ago",
                "23 hours ago",
                "1 day ago",
                "in 30 days"
            ]
        );
    }

    #[test]
    fn a_page_number_out_of_range_gives_the_nearest_page() {
        let shown = |total, page| Pager::new(total, 10, Some(page), &Href::new("/")).shown;
        assert_eq!(
            [shown(25, 0), shown(25, usize::MAX), shown(20, 3), shown(0, 2)],
            [0..10, 20..25, 10..20, 0..0]
        );
    }

    #[test]
    fn counts_have_thousands_separators() {
        assert_eq!(
            [1, 1000, 1_002_030].map(|count| counted(count, "index")),
            ["1 index", "1,000 indexes", "1,002,030 indexes"]
        );
    }
}
