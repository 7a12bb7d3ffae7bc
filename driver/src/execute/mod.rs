//! Runs a plan. Sources are compiled side by side, and so are each one's host and device code.

mod codegen;
mod cuda;
mod device_link;
mod frontend;
mod images;
mod lower;
mod parallel;
mod precompiled;
mod preprocess;
mod session;
mod stack;
mod timings;
mod waiting;

use std::num::NonZero;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};

use crate::embedded::Survey;
use crate::plan::{Compilation, Plan};
use crate::report;
use crate::tools::Invocation;
pub use session::Session;

pub fn build(plan: &Plan, session: &Session) -> Result<()> {
    let started = Instant::now();
    let options = session.options;
    let _stack = stack::RaisedLimit::new();
    if options.keep {
        std::fs::create_dir_all(&options.keep_directory)
            .with_context(|| format!("cannot make {}", options.keep_directory.display()))?;
    }
    let threads =
        NonZero::new(options.threads).or_else(|| std::thread::available_parallelism().ok());
    let threads = threads.map_or(1, NonZero::get);
    let threads_each = threads.div_ceil(plan.compilations.len().max(1));

    parallel::map(&plan.compilations, threads, |compilation| match compilation {
        Compilation::Cuda(cuda) => cuda::compile(cuda, session, threads_each),
        Compilation::Host(command) => session.run_aloud("host compiler", command),
    })?;
    if let Some(link) = &plan.device_link {
        device_link::link(link, session, threads)?;
    }
    if let Some(command) = choose_link(plan)? {
        session.run_aloud("link", command)?;
    }
    for delivery in &plan.deliveries {
        delivery.deliver()?;
    }
    if options.phases.time {
        report::verbatim(&session.timings.table(started.elapsed()));
    }
    Ok(())
}

fn choose_link(plan: &Plan) -> Result<Option<&Invocation>> {
    if let Some((objects, link)) = &plan.link_with_llvm_openmp {
        let mut survey = Survey::default();
        objects.iter().try_for_each(|object| survey.add(object))?;
        if survey.calls_llvm_openmp {
            return link.as_ref().map(Some).map_err(|missing| anyhow!("{missing}"));
        }
    }
    Ok(plan.link.as_ref())
}
