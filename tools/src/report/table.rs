//! A table that the reader can sort and filter.

use std::fmt::Write;

use super::Escaped;

/// A column's heading, and whether it sorts as numbers.
pub(super) struct Column(pub &'static str, pub bool);

/// A row: the HTML of its cells, and the filters that keep it.
pub(super) struct Row {
    pub cells: Vec<String>,
    pub marks: Vec<&'static str>,
}

/// `filters` are the marks that each get a check box.
pub(super) fn table(columns: &[Column], filters: &[&str], rows: impl Iterator<Item = Row>) -> String {
    let mut html = String::from(
        "<form id=\"filters\"><input type=\"search\" placeholder=\"Filter by text\" aria-label=\"Filter by text\">\n",
    );
    for (index, Column(heading, _)) in columns.iter().enumerate().filter(|(_, column)| column.1) {
        _ = writeln!(
            html,
            "<label>{heading} ≥ <input type=\"number\" min=\"0\" step=\"any\" data-column=\"{index}\"></label>"
        );
    }
    for filter in filters {
        _ = writeln!(html, "<label><input type=\"checkbox\" value=\"{0}\"> only {0}</label>", Escaped(filter));
    }
    html += "<output></output></form>\n<table id=\"index\"><thead><tr>";
    for Column(heading, is_number) in columns {
        _ = write!(html, "<th{}><button>{heading}</button></th>", if *is_number { " class=\"number\"" } else { "" });
    }
    html += "</tr></thead>\n<tbody>\n";
    for row in rows {
        _ = write!(html, "<tr class=\"{}\">", row.marks.join(" "));
        for (cell, Column(_, is_number)) in row.cells.iter().zip(columns) {
            _ = write!(html, "<td{}>{cell}</td>", if *is_number { " class=\"number\"" } else { "" });
        }
        html += "</tr>\n";
    }
    html + "</tbody></table>\n"
}
