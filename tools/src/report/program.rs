//! The page of one program: its assembly, IR and SPIR-V side by side, its flow graph and its bindings.

use std::fmt::Write;

use anyhow::Result;
use heaviside_recompiler::isa::Listing;
use heaviside_recompiler::{Descriptor, Handle, Reflection, Resource, Stage, TextureView};

use super::{Escaped, flow, page};
use crate::dump::Translated;
use crate::spirv;

/// Lines of text, each with the guest address that it comes from.
type Lines = Vec<(Option<u32>, String)>;

/// Added to the addresses of VertexA, so that they differ from VertexB's.
const VERTEX_A: u32 = 1 << 30;

/// The page of a program, as far as its translation got.
pub fn program_page(translated: &Translated) -> Result<String> {
    let title = format!("{} ({})", translated.label, translated.stage);
    let up = "../".repeat(translated.path.matches('/').count());
    let mut html = format!("<nav><a href=\"./{up}index.html\">All programs</a></nav>\n<h1>{}</h1>\n", Escaped(&title));
    if let Some(failure) = &translated.failure {
        _ = writeln!(html, "<pre class=\"failed\">{}\n{}</pre>", Escaped(&failure.message), Escaped(&failure.detail));
    }
    list(&mut html, "Assumed", translated.notes.iter().map(|note| Escaped(note).to_string()));

    let base = |stage| if stage == Stage::VertexA && translated.guests.len() == 2 { VERTEX_A } else { 0 };
    let fault =
        translated.failure.as_ref().and_then(|failure| failure.place).map(|(stage, address)| base(stage) + address);
    html += "<div class=\"panes\">\n";
    let guests = translated.guests.iter();
    pane(&mut html, "Assembly", guests.flat_map(|it| assembly(&it.disassemble(), base(it.stage))).collect(), fault);
    if translated.program.is_some() {
        let placed =
            |(stage, lines): (_, Vec<(u32, _)>)| lines.into_iter().map(move |it| (Some(base(stage) + it.0), it.1));
        pane(&mut html, "IR", translated.ir().into_iter().flat_map(placed).collect(), fault);
    }
    if let Some(module) = &translated.module {
        pane(&mut html, "SPIR-V", module_lines(module.annotated.as_ref().unwrap_or(&module.compiled.spirv))?, None);
    }
    html += "</div>\n";

    if let Some(module) = &translated.module {
        interface(&mut html, &module.compiled.reflection);
    }
    if let Some(program) = &translated.program {
        _ = writeln!(html, "<h2>Control flow</h2>\n{}", flow::graph(&program.flow_graph(), &translated.listing()));
    }
    Ok(page(&title, &html))
}

fn assembly(listing: &Listing, base: u32) -> Lines {
    let mut lines: Lines = listing.directives.iter().map(|directive| (None, directive.clone())).collect();
    for line in &listing.lines {
        lines.extend(line.label.iter().map(|label| (None, format!("{label}:"))));
        lines.push((Some(base + line.address), line.to_string()));
    }
    lines
}

/// A module's text. Each `OpLine` gives its address to the lines after it, to the end of their block.
fn module_lines(module: &[u32]) -> Result<Lines> {
    let mut lines = Lines::new();
    let (mut address, mut vertex_a_file) = (None, None);
    let text = spirv::disassemble(module)?;
    for line in text.lines() {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("OpLine") => {
                let base = if words.next() == vertex_a_file { VERTEX_A } else { 0 };
                address = words.next().and_then(|number| number.parse::<u32>().ok()).map(|number| base + number);
            }
            Some("OpNoLine") => address = None,
            first => {
                vertex_a_file = vertex_a_file.or(first.filter(|_| line.ends_with("OpString \"vertex_a\"")));
                address = address.filter(|_| !line.ends_with("OpLabel") && !line.ends_with("OpFunctionEnd"));
                lines.push((address, line.to_owned()));
            }
        }
    }
    Ok(lines)
}

fn pane(html: &mut String, heading: &str, lines: Lines, fault: Option<u32>) {
    _ = write!(html, "<section><h2>{heading}</h2><pre class=\"pane\">");
    for (address, text) in lines {
        let class = if address.is_some() && address == fault { " class=\"failed\"" } else { "" };
        let at = address.map(|address| format!(" data-at=\"{address}\"")).unwrap_or_default();
        _ = write!(html, "<span{at}{class}>{}</span>", Escaped(&text));
    }
    *html += "</pre></section>\n";
}

/// A heading and a list of HTML items, unless there are none.
fn list(html: &mut String, heading: &str, items: impl Iterator<Item = String>) {
    let items: String = items.map(|item| format!("<li>{item}</li>\n")).collect();
    if !items.is_empty() {
        _ = writeln!(html, "<h2>{heading}</h2>\n<ul>\n{items}</ul>");
    }
}

fn interface(html: &mut String, reflection: &Reflection) {
    let approximations = reflection.approximations.iter().map(|approximation| match approximation.address {
        Some(address) => format!("<code data-at=\"{address}\">{address:04x}</code> {}", Escaped(&approximation.what)),
        None => Escaped(&approximation.what).to_string(),
    });
    list(html, "Approximations", approximations);

    *html += "<h2>Bindings</h2>\n<table id=\"bindings\"><tr><th>Set</th><th>Binding</th><th>Type</th><th>Count</th><th>Guest resource</th></tr>\n";
    for Descriptor { point, kind, count, resource } in &reflection.descriptors {
        let cells = [
            point.set.to_string(),
            point.binding.to_string(),
            format!("{kind:?}"),
            count.to_string(),
            describe(resource),
        ];
        _ = writeln!(html, "<tr>{}</tr>", cells.map(|cell| format!("<td>{}</td>", Escaped(&cell))).concat());
    }
    *html += "</table>\n";
    list(html, "Also uses", reflection.uses.iter_names().map(|(name, _)| name.to_lowercase().replace('_', " ")));
}

fn describe(resource: &Resource) -> String {
    let handle_words = |handle: &Handle| {
        handle.terms.iter().flatten().map(|term| term.word.to_string()).collect::<Vec<_>>().join(" | ")
    };
    let shape = |view: &TextureView| {
        format!("{:?} {:?}{}", view.shape, view.components, if view.depth_compare { ", compared" } else { "" })
    };
    let access = |written: bool| if written { "written" } else { "read only" };
    match resource {
        Resource::ConstantBuffer { slot, first_byte, bytes } => {
            format!("c[{slot:#x}], bytes {first_byte:#x} to {bytes:#x}")
        }
        Resource::ConstantPack { slots } => format!("the constant buffers in the mask {slots:#x}, packed"),
        Resource::StorageBuffer { address, written, .. } => {
            format!("memory at the address in {address}, {}", access(*written))
        }
        Resource::Texture { handle, view } => format!("texture {}: {}", handle_words(handle), shape(view)),
        Resource::Image { handle, view, written, .. } => {
            format!("image {}: {}, {}", handle_words(handle), shape(view), access(*written))
        }
        Resource::TexturePool(view) => format!("the texture pool: {}", shape(view)),
        Resource::SamplerPool => "the sampler pool".into(),
        Resource::AddressTable => "the table of guest address ranges".into(),
        Resource::Prepass(_) => "the prepass's scratch buffer".into(),
    }
}
