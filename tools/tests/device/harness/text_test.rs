//! Splits a file into tests, and runs each on its hosts.

use anyhow::{Context, Result, bail, ensure};
use heaviside_recompiler::isa::{self, Assembly};
use heaviside_tools::replay::Observation;
use heaviside_tools::suite::Step;

use super::script::Script;
use super::values::{self, Value, integer};
use super::{Host, Snippet, binds, guest_code};

/// A triangle over the whole target, for a test that has only a fragment program.
const COVERING_TRIANGLE: &str = ".stage vertex
    ALD R4, a[0x2fc]; LOP.AND R0, R4, 1; SHR.U32 R1, R4, 1; I2F.F32.U32 R0, R0; I2F.F32.U32 R1, R1
    MOV32I R3, 1.0; FFMA R0, R0, 4.0, -R3; FFMA R1, R1, 4.0, -R3; MOV R2, RZ; AST.128 a[0x70], R0; EXIT";

/// The instructions that make the threads of a snippet depend on one another, so that one cannot run all rows.
const SHARED_WORK: [&str; 14] =
    ["S2R", "VOTE", "SHFL", "BAR", "EXIT", "STL", "STS", "STG", "ST.", "ST ", "ATOM", "RED", "SU", "FSWZADD"];

/// Runs the tests of a file whose names hold `$HEAVISIDE_TEST_FILTER`, and panics with all of their failures.
///
/// The lines before the first test belong to every test.
pub fn run_file(file: &str, text: &str) {
    let filter = std::env::var("HEAVISIDE_TEST_FILTER").unwrap_or_default();
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim_end());
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    let mut sections = lines.chunk_by(|_, next| !next.starts_with("test ")).peekable();
    let common = sections.next_if(|section| !section[0].starts_with("test ")).unwrap_or_default();
    let mut failures = Vec::new();
    for section in sections.filter(|section| section[0].contains(&filter)) {
        // If the driver crashes, `--nocapture` shows where.
        eprintln!("{file}: {}", section[0]);
        if let Err(error) = Test::read(&[common, &section[1..]].concat()).and_then(|test| test.run()) {
            failures.push(format!("{file}: {}: {error:#}", section[0]));
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

type Column<'a> = (&'a str, Vec<Value>);

#[derive(Default)]
struct Test<'a> {
    profiles: Vec<&'a str>,
    /// The text of each graphics program, or of the one snippet.
    programs: Vec<String>,
    inputs: Vec<Column<'a>>,
    outputs: Vec<Column<'a>>,
    workgroup: Option<usize>,
    exact_floats: bool,
    /// The lines for [`Script`].
    script: Vec<&'a str>,
    error: Option<&'a str>,
    resources: Option<&'a str>,
    non_uniform: Option<&'a str>,
    approximation: Option<&'a str>,
}

impl<'a> Test<'a> {
    fn read(lines: &[&'a str]) -> Result<Self> {
        let mut test = Self { profiles: vec!["device", "minimal"], ..Self::default() };
        lines.iter().try_for_each(|line| test.line(line).with_context(|| format!("`{line}`")))?;
        ensure!(lines.iter().any(|line| line.starts_with("expect ")), "it expects nothing");
        Ok(test)
    }

    fn line(&mut self, line: &'a str) -> Result<()> {
        let (directive, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (directive, rest.split_once(' ').unwrap_or((rest, ""))) {
            (".stage", _) => self.programs.push(format!("{line}\n")),
            _ if directive.is_empty() || directive.ends_with(':') || directive.starts_with('.') => {
                if self.programs.is_empty() {
                    self.programs.push(String::new());
                }
                self.programs.last_mut().into_iter().for_each(|program| program.extend([line, "\n"]));
            }
            ("profiles", _) => self.profiles = rest.split_whitespace().collect(),
            ("workgroup", _) => self.workgroup = Some(integer(rest)?.try_into()?),
            ("exact_floats", _) => self.exact_floats = true,
            ("input", _) => self.inputs.extend(columns(rest)?),
            ("expect", ("error", text)) => self.error = Some(text),
            ("expect", ("binds", text)) => self.resources = Some(text),
            ("expect", ("nonuniform", text)) => self.non_uniform = Some(text),
            ("expect", ("approximation", text)) => self.approximation = Some(text),
            ("expect", _) if rest.starts_with(char::is_uppercase) => self.outputs.extend(columns(rest)?),
            _ => self.script.push(line),
        }
        Ok(())
    }

    fn run(&self) -> Result<()> {
        let first = self.programs.first().context("it has no code")?;
        for (index, &profile) in self.profiles.iter().enumerate() {
            let host = Host::named(profile);
            let ran = if first.starts_with(".stage") { self.draw(host) } else { self.dispatch(host, false) };
            match (ran, self.error) {
                (Err(error), Some(text)) if format!("{error:#}").contains(text) => return Ok(()),
                (Err(error), _) => return Err(error.context(format!("on {profile}"))),
                (Ok(_), Some(_)) => bail!("there was no error"),
                (Ok(observation), None) if index == 0 => self.check_modules(&observation)?,
                (Ok(_), None) => {}
            }
        }
        if !first.starts_with(".stage") && !self.inputs.is_empty() && !SHARED_WORK.iter().any(|it| first.contains(it)) {
            self.dispatch(Host::named(self.profiles[0]), true).context("with the inputs as immediates")?;
        }
        Ok(())
    }

    fn check_modules(&self, Observation { modules, .. }: &Observation) -> Result<()> {
        let compare = |what: &str, wanted: Option<&str>, got: String| {
            let got = if got.is_empty() { "nothing" } else { &got };
            ensure!(wanted.is_none_or(|wanted| wanted == got), "{what}: {got}");
            Ok(())
        };
        compare("it binds", self.resources, binds::resources(modules).join(", "))?;
        compare("NonUniform is on", self.non_uniform, binds::non_uniform(modules)?.join(" "))?;
        let mut approximations = modules.iter().flat_map(|module| &module.reflection.approximations);
        let is_reported = self.approximation.is_none_or(|text| approximations.any(|it| it.what.contains(text)));
        ensure!(is_reported, "the approximation is not reported");
        Ok(())
    }

    fn draw(&self, host: Host) -> Result<Observation> {
        let is_covered = !self.programs.iter().any(|text| text.starts_with(".stage vertex"));
        let texts = is_covered.then_some(COVERING_TRIANGLE).into_iter().chain(self.programs.iter().map(String::as_str));
        let assemblies = texts.map(isa::assemble).collect::<Result<Vec<Assembly>, _>>()?;
        let mut script = Script::new(&assemblies);
        script.case.programs.extend(assemblies.iter().map(|assembly| (assembly.stage, guest_code(assembly))));
        script.case.steps.push(Step::Clear { color: [-1.0; 4], depth: 1.0 });
        let mut lines = [&["target 2x2 R32G32B32A32_SFLOAT"], &self.script[..]].concat();
        if !lines.iter().any(|line| line.starts_with("draw ")) {
            lines.insert(lines.iter().take_while(|line| !line.starts_with("expect ")).count(), "draw triangles 3");
        }
        follow(&mut script, &lines)?;
        script.case.state.shader.exact_floats |= self.exact_floats;
        host.run(&script.case)
    }

    fn dispatch(&self, host: Host, folded: bool) -> Result<Observation> {
        let lengths = || self.inputs.iter().chain(&self.outputs).map(|(_, values)| values.len());
        let count = lengths().chain(self.workgroup).max().unwrap_or(1);
        ensure!(lengths().all(|length| length == 1 || length == count), "a column has neither 1 value nor {count}");
        let at = |(_, values): &Column, row: usize| values[row % values.len()];
        let rows: Vec<Vec<u32>> =
            (0..count).map(|row| self.inputs.iter().map(|it| at(it, row).bits()).collect()).collect();

        let [inputs, outputs] =
            [&self.inputs, &self.outputs].map(|columns| columns.iter().map(|it| it.0).collect::<Vec<_>>());
        let snippet = Snippet::new(&self.programs[0], &inputs, &outputs);
        let snippet = Snippet { host, folded, workgroup: self.workgroup, exact_floats: self.exact_floats, ..snippet };
        let assemblies = [snippet.assemble(&rows)?];
        let mut script = Script::new(&assemblies);
        let (checks, setup): (Vec<&str>, Vec<&str>) = self.script.iter().partition(|line| line.starts_with("expect "));
        follow(&mut script, &setup)?;
        snippet.add_to(&mut script.case, &assemblies[0], &rows);
        follow(&mut script, &checks)?;

        let observation = host.run(&script.case)?;
        let results = snippet.results(&observation, count);
        for (index, column) in self.outputs.iter().enumerate() {
            let got: Vec<u32> = results.iter().map(|row| row[index]).collect();
            if let Some(row) = (0..count).find(|&row| !at(column, row).accepts(got[row])) {
                bail!(
                    "{} is {:#x} in row {row}, not {:#x}; all rows: {got:x?}",
                    column.0,
                    got[row],
                    at(column, row).bits()
                );
            }
        }
        Ok(observation)
    }
}

fn follow(script: &mut Script, lines: &[&str]) -> Result<()> {
    lines.iter().try_for_each(|line| script.line(line).with_context(|| format!("`{line}`")))
}

/// Reads `R0 = 1 2, P0 = 0`.
fn columns(text: &str) -> Result<Vec<Column<'_>>> {
    let column = |text| {
        let (name, list) = str::split_once(text, '=').context("a column lacks its `=`")?;
        Ok((name.trim(), values::list(list, None)?))
    };
    text.split(',').map(column).collect()
}
