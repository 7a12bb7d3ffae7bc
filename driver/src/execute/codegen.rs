//! Calls into codegen: what they show of their work, and how their failures are told.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::Result;
use cleave_codegen::Failure;
use cleave_codegen::diagnostic::{Diagnostic, Severity, SourceMap};
use cleave_codegen::phase::{Observer, Point};

use super::Session;
use crate::phase_records::Recorder;
use crate::plan::SideFiles;
use crate::report::{self, Reported};
use crate::{files, scratch};

/// Runs `generate` under an observer. `lowered` is the text that its diagnostics point into.
pub fn run<T>(
    session: &Session,
    side: &SideFiles,
    lowered: &[u8],
    generate: impl FnOnce(&dyn Observer) -> Result<T, Failure>,
) -> Result<T> {
    let recorder = session.options.inspect.is_some().then(RefCell::default);
    let watcher =
        Watcher { session, side, kept: RefCell::default(), warnings: RefCell::default(), recorder };
    let mut result = generate(&watcher);
    let show = |diagnostics: &[Diagnostic]| {
        let map = SourceMap::new(lowered, session.colour);
        diagnostics.iter().for_each(|diagnostic| session.say(&map.render(diagnostic)));
    };
    let warnings = watcher.warnings.take();
    if !warnings.is_empty() && session.options.warnings.all_are_errors() {
        let as_error = |warning| Diagnostic { severity: Severity::Error, ..warning };
        result = result.and(Err(Failure::Rejected(warnings.into_iter().map(as_error).collect())));
    } else if !warnings.is_empty() && !session.options.warnings.silent {
        show(&warnings);
    }
    for (extension, ir) in watcher.kept.take() {
        files::write(&side.with(extension), ir)?;
    }
    if let Some(recorder) = watcher.recorder {
        session.phase_records.add(side, recorder.take());
    }
    result.map_err(|failure| {
        match failure {
            Failure::Rejected(diagnostics) => show(&diagnostics),
            Failure::Internal { .. } => scratch::keep_and_exit(failure),
            Failure::NoDeviceImage => {}
        }
        Reported.into()
    })
}

struct Watcher<'a> {
    session: &'a Session<'a>,
    side: &'a SideFiles,
    /// The IR for `--keep`, each with its file's extension.
    kept: RefCell<Vec<(&'static str, String)>>,
    warnings: RefCell<Vec<Diagnostic>>,
    recorder: Option<RefCell<Recorder>>,
}

impl Watcher<'_> {
    fn kept_as(&self, point: Point) -> Option<&'static str> {
        match point {
            _ if !self.session.options.keep => None,
            Point::HOST_UNOPTIMIZED | Point::DEVICE_UNOPTIMIZED => Some("ll"),
            Point::HOST_OPTIMIZED | Point::DEVICE_OPTIMIZED => Some("opt.ll"),
            _ => None,
        }
    }

    fn dump_title(&self, point: Point) -> Option<String> {
        let phases = &self.session.options.phases;
        let (when, phase, wanted) = match point {
            Point::Before(phase) => ("before", phase, &phases.dump_before),
            Point::After(phase) => ("after", phase, &phases.dump_after),
        };
        let title = || format!("; *** IR {when} {phase}, for {} ***", self.side.name());
        wanted.iter().any(|name| name == phase).then(title)
    }
}

impl Observer for Watcher<'_> {
    fn finished(&self, phase: &'static str, time: Duration) {
        self.session.timings.add(phase, time);
        if let Some(recorder) = &self.recorder {
            recorder.borrow_mut().finished(phase, time);
        }
    }

    fn warning(&self, warning: Diagnostic) {
        self.warnings.borrow_mut().push(warning);
    }

    fn wants_ir(&self, point: Point) -> bool {
        self.kept_as(point).is_some()
            || self.dump_title(point).is_some()
            || self.recorder.as_ref().is_some_and(|recorder| recorder.borrow().wants_ir(point))
    }

    fn compares_phases(&self) -> bool {
        self.recorder.is_some()
    }

    fn ir(&self, point: Point, text: String) {
        if let Some(title) = self.dump_title(point) {
            report::verbatim(&format!("{title}\n{text}\n"));
        }
        if let Some(recorder) = &self.recorder {
            recorder.borrow_mut().ir(point, &text);
        }
        self.kept.borrow_mut().extend(self.kept_as(point).map(|extension| (extension, text)));
    }
}
