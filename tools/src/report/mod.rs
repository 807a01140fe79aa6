//! HTML reports. Each page holds its own style, script and pictures, and fetches nothing.

mod flow;
mod index;
mod program;
mod replay;
mod table;

use std::fmt;

pub use index::{IndexRow, dump_index};
pub use program::program_page;
pub use replay::ReplayPage;

/// Displays text so that it stays text, in an element or in a quoted attribute.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let special = ['&', '<', '>', '"', '\''];
        for piece in self.0.split_inclusive(special) {
            match piece.strip_suffix(special).zip(piece.chars().next_back()) {
                Some((plain, last)) => write!(f, "{plain}&#{};", u32::from(last))?,
                None => f.write_str(piece)?,
            }
        }
        Ok(())
    }
}

/// A whole page around `body`, which is HTML.
fn page(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; \
         script-src 'unsafe-inline'\">\n\
         <title>{}</title>\n<style>\n{}</style>\n{body}<script>\n{}</script>\n</html>\n",
        Escaped(title),
        include_str!("style.css"),
        include_str!("script.js"),
    )
}
