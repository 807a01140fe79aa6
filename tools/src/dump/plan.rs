//! Decides what each input's outputs are called, and which programs are compiled together.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use heaviside_recompiler::{Stage, attribute};

use super::Args;
use crate::file_name::Names;
use crate::formats::{self, Input, Pipeline};
use crate::text::printable;

/// The most programs in a pipeline.
pub(super) const MAX_STAGES: usize = 6;

/// An input, with the path in the output folder that its outputs start with.
pub(super) struct Named {
    pub input: Input,
    path: String,
}

/// Files whose programs may form one pipeline.
pub(super) type Group = Vec<Named>;

/// Where a program came from, and where it goes.
#[derive(Clone)]
pub(super) struct Origin {
    /// Its file and record, for people.
    pub label: String,
    pub path: String,
}

/// A pipeline to translate.
pub(super) struct Job {
    pub pipeline: Pipeline,
    /// By stage.
    pub origins: BTreeMap<Stage, Origin>,
}

impl Job {
    pub fn new(pipeline: Pipeline, input: &Input, path: String) -> Self {
        let file = if input.path == Path::new("-") { &input.relative } else { &input.path }.display();
        let label = if pipeline.name.is_empty() { file.to_string() } else { format!("{file}: {}", pipeline.name) };
        let origin = Origin { label: printable(&label), path };
        Self { origins: pipeline.programs.iter().map(|program| (program.stage, origin.clone())).collect(), pipeline }
    }

    fn writes_position(&self) -> bool {
        self.pipeline.programs[0].header().is_some_and(|header| header.outputs().contains(attribute::POSITION))
    }

    /// Makes its vertex program the first half of one.
    fn make_vertex_a(&mut self) {
        self.pipeline
            .programs
            .iter_mut()
            .filter(|it| it.stage == Stage::Vertex)
            .for_each(|it| it.stage = Stage::VertexA);
        let origin = self.origins.remove(&Stage::Vertex);
        self.origins.extend(origin.map(|origin| (Stage::VertexA, origin)));
    }
}

impl Named {
    /// The path for a record of the file. `names` holds those of the records before it.
    pub fn record_path(&self, name: &str, names: &mut Names) -> String {
        if name.is_empty() && !names.unique(name).contains('~') {
            return self.path.clone();
        }
        // The cases of a suite start with its name.
        let own = self.path.rsplit('/').next().and_then(|stem| name.strip_prefix(stem)?.strip_prefix('/'));
        format!("{}/{}", self.path, names.unique(own.unwrap_or(name)))
    }
}

/// A file's path without its extension, with `/` between its parts.
fn stem(input: &Input) -> String {
    let path = input.relative.with_extension("");
    let path = if path.extension().is_some_and(|it| it == "jsonl") { path.with_extension("") } else { path };
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

pub(super) fn groups(inputs: Vec<Input>, args: &Args) -> Vec<Group> {
    let stems: Vec<String> = inputs.iter().map(stem).collect();
    let mut names = Names::default();
    stems.iter().for_each(|stem| names.reserve_folders(stem));
    let files: Vec<Named> =
        inputs.into_iter().zip(stems).map(|(input, stem)| Named { input, path: names.unique(&stem) }).collect();

    // Each stage may come with a control section, and a compute program may stand by.
    let named_together = files.len() <= (MAX_STAGES + 1) * 2 && files.iter().all(|file| !file.input.in_folder);
    if args.pipeline || named_together && !args.separate {
        return vec![files];
    }
    let mut groups = Vec::new();
    let mut dumps: BTreeMap<_, Group> = BTreeMap::new();
    for file in files {
        match formats::pipeline_in_name(&file.input.path).filter(|_| !args.separate) {
            Some(hash) => dumps.entry(file.input.path.with_file_name(hash)).or_default().push(file),
            None => groups.push(vec![file]),
        }
    }
    groups.extend(dumps.into_values());
    groups
}

/// Joins the graphics programs of `members` if their stages fit together. `forced` makes it an error if they don't.
pub(super) fn join(members: Vec<Job>, forced: bool) -> Result<Vec<Job>> {
    let (mut jobs, mut graphics): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|job| job.pipeline.has(Stage::Compute));
    let count = |graphics: &[Job], stage| graphics.iter().filter(|job| job.pipeline.has(stage)).count();
    ensure!(!forced || jobs.is_empty() || jobs.len() + graphics.len() == 1, "--pipeline: a compute program runs alone");
    let is_rest_distinct = Stage::ALL[2..].iter().all(|&stage| count(&graphics, stage) <= 1);
    if count(&graphics, Stage::VertexA) == 0 && is_rest_distinct {
        let mut halves: Vec<&mut Job> = graphics.iter_mut().filter(|job| job.pipeline.has(Stage::Vertex)).collect();
        // A vertex program that writes no position needs a first half that does.
        match halves.iter().map(|job| job.writes_position()).collect::<Vec<_>>()[..] {
            [true, false] => halves[0].make_vertex_a(),
            [false, true] if !forced => halves[1].make_vertex_a(),
            [_, _] if forced => halves[0].make_vertex_a(),
            _ => {}
        }
    }
    let repeated = Stage::ALL.into_iter().find(|&stage| count(&graphics, stage) > 1);
    if let Some(stage) = repeated {
        ensure!(!forced, "--pipeline: there is more than one {stage} program");
        jobs.extend(graphics);
        return Ok(jobs);
    }
    jobs.extend(graphics.into_iter().reduce(|mut joined, job| {
        joined.pipeline.join(job.pipeline);
        joined.origins.extend(job.origins);
        if !forced {
            joined.pipeline.note("compiled the programs of several files as one pipeline (see --separate)");
        }
        joined
    }));
    Ok(jobs)
}
