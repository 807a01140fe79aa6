//! The directives that give a program's stage and header.

use super::lexer;
use crate::header::fields::{self, FIELDS, HeaderField, Map, OUTPUT_TOPOLOGY, TOPOLOGIES};
use crate::isa::{RZ, infer_header};
use crate::{Header, Interpolation, Stage, attribute};

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];
const INTERPOLATIONS: [(Interpolation, &str); 3] =
    [(Interpolation::Flat, "flat"), (Interpolation::Perspective, "perspective"), (Interpolation::Linear, "linear")];

/// A change to the header that the code implies.
enum Edit {
    Field(&'static HeaderField, u32),
    /// Declares attribute words. The first one for a map drops what was derived for it.
    Declare(Map, Vec<u32>, Interpolation),
    Toggle {
        word: usize,
        bits: u32,
    },
}

#[derive(Default)]
pub(super) struct Directives {
    stage: Option<Stage>,
    pub start_offset: u32,
    edits: Vec<(usize, Edit)>,
}

fn named<T: Copy>(names: &[(T, &str)], text: &str) -> Result<T, String> {
    let found = names.iter().find(|entry| entry.1.eq_ignore_ascii_case(text)).map(|entry| entry.0);
    found.ok_or_else(|| {
        format!("`{text}` is not one of {}", names.iter().map(|entry| entry.1).collect::<Vec<_>>().join(", "))
    })
}

fn number(text: &str, highest: u32) -> Result<u32, String> {
    let value = lexer::integer(text).and_then(|value| u32::try_from(value).ok()).filter(|&value| value <= highest);
    value.ok_or_else(|| format!("`{text}` is not a number from 0 to {highest}"))
}

/// The words that `a[0x80]` or `a[0x80].xyz` names.
fn attribute_words(text: &str) -> Option<Vec<u32>> {
    let (place, components) = text.split_once('.').unwrap_or((text, "X"));
    let (RZ, address) = lexer::memory(place, "a")? else { return None };
    let word = |letter: char| {
        let component = COMPONENTS.iter().position(|component| component.eq_ignore_ascii_case(&letter))?;
        u32::try_from(address + component as i128 * 4).ok().filter(|&at| at < attribute::END && at % 4 == 0)
    };
    components.chars().map(word).collect()
}

impl Directives {
    pub fn stage(&self) -> Stage {
        self.stage.unwrap_or(Stage::Compute)
    }

    /// Takes in `.name arguments`.
    pub fn read(&mut self, name: &str, arguments: &str, line: usize) -> Result<(), String> {
        let field = FIELDS.iter().copied().find(|field| field.name.eq_ignore_ascii_case(name));
        let map = if name == "INPUT" { Map::Inputs } else { Map::Outputs };
        let edit = match (name, field, lexer::list(arguments).as_slice()) {
            ("STAGE", _, [stage]) => {
                let stage = named(&Stage::ALL.map(|stage| (stage, stage.name())), stage)?;
                return self.stage.replace(stage).map_or(Ok(()), |_| Err("the stage is given twice".into()));
            }
            ("START_OFFSET", _, [offset]) => return number(offset, u32::MAX).map(|offset| self.start_offset = offset),
            ("INPUT" | "OUTPUT", _, ["NONE"]) => Edit::Declare(map, Vec::new(), Interpolation::Perspective),
            ("INPUT" | "OUTPUT", _, [words, mode @ ..]) if mode.len() <= usize::from(name == "INPUT") => {
                let words = attribute_words(words).ok_or_else(|| format!("`{words}` is not like a[0x80].xyzw"))?;
                let mode = mode.first().map_or(Ok(Interpolation::Perspective), |mode| named(&INTERPOLATIONS, mode))?;
                Edit::Declare(map, words, mode)
            }
            ("HEADER_XOR", _, [word, bits]) => {
                Edit::Toggle { word: number(word, 19)? as usize, bits: number(bits, u32::MAX)? }
            }
            (_, Some(field), []) if field.highest() == 1 => Edit::Field(field, 1),
            (_, Some(field), [value]) if *field == OUTPUT_TOPOLOGY && lexer::is_label(value) => {
                Edit::Field(field, named(&TOPOLOGIES, value)?)
            }
            (_, Some(field), [value]) => Edit::Field(field, number(value, field.highest())?),
            ("STAGE" | "START_OFFSET" | "INPUT" | "OUTPUT" | "HEADER_XOR", ..) | (_, Some(_), _) => {
                return Err(format!("`.{}` has the wrong number of arguments", name.to_ascii_lowercase()));
            }
            _ => return Err(format!("unknown directive `.{}`", name.to_ascii_lowercase())),
        };
        self.edits.push((line, edit));
        Ok(())
    }

    /// The header for `code`, or the line of a directive that does not suit the stage.
    pub fn header(&self, code: &[u8]) -> Result<Option<Header>, (usize, String)> {
        let stage = self.stage();
        if stage == Stage::Compute {
            let cause = "a compute program has no header; name another stage with `.stage`";
            return self.edits.first().map_or(Ok(None), |edit| Err((edit.0, cause.into())));
        }
        let mut header = infer_header(stage, code);
        let mut declared = Vec::new();
        for (line, edit) in &self.edits {
            match edit {
                Edit::Field(field, _) if !field.applies_to(stage) => {
                    return Err((*line, format!("only a fragment program has `.{}`", field.name)));
                }
                Edit::Field(field, value) => field.set(&mut header, *value),
                Edit::Declare(map, words, mode) => {
                    if !declared.contains(map) {
                        declared.push(*map);
                        map.clear(stage, &mut header);
                    }
                    for &address in words {
                        let cause = || (*line, format!("a {stage} header has no place for a[{address:#x}] there"));
                        let field = map.field(stage, address).ok_or_else(cause)?;
                        fields::declare(&mut header, field, *mode);
                    }
                }
                Edit::Toggle { word, bits } => header.0[*word] ^= bits,
            }
        }
        Ok(Some(header))
    }
}

/// The directives that give `header` to `code`.
pub(super) fn describe(stage: Stage, header: &Header, code: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut described = infer_header(stage, code);
    for field in FIELDS.into_iter().filter(|field| field.applies_to(stage)) {
        let value = field.get(header);
        if value != 0 || field.get(&described) != 0 {
            let text = match TOPOLOGIES.iter().find(|entry| *field == OUTPUT_TOPOLOGY && entry.0 == value) {
                Some(topology) => topology.1.into(),
                None if field.name.ends_with("_mask") && field.highest() > 1 => format!("{value:#x}"),
                None => value.to_string(),
            };
            lines.push(format!(".{} {text}", field.name));
            field.set(&mut described, value);
        }
    }
    for (map, name) in [(Map::Inputs, "input"), (Map::Outputs, "output")] {
        let first_line = lines.len();
        let derived_any = map.fields(stage).any(|field| field.get(&described) != 0);
        map.fields(stage).for_each(|field| field.set(&mut described, field.get(header)));
        for row in (0..attribute::END).step_by(16) {
            let field = |component: usize| map.field(stage, row + component as u32 * 4);
            for (value, (_, mode)) in (1..).zip(INTERPOLATIONS) {
                let holds = |component: &usize| field(*component).is_some_and(|field| field.get(header) == value);
                let letters: String = (0..4).filter(holds).map(|component| COMPONENTS[component]).collect();
                let interpolated = field(0).is_some_and(|field| field.highest() > 1);
                let mode = if interpolated { format!(", {mode}") } else { String::new() };
                lines.extend((!letters.is_empty()).then(|| format!(".{name} a[{row:#x}].{letters}{mode}")));
            }
        }
        if derived_any && lines.len() == first_line {
            lines.push(format!(".{name} none"));
        }
    }
    let differences = header.0.into_iter().zip(described.0).map(|(actual, described)| actual ^ described).enumerate();
    lines.extend(differences.filter(|word| word.1 != 0).map(|(word, bits)| format!(".header_xor {word}, {bits:#x}")));
    lines
}
