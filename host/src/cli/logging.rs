//! Writes this program's `tracing` events to stderr.

use std::{env, fmt, io};

use mcpo_tools_shared::text;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    Layer,
    filter::{Targets, filter_fn},
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    layer::SubscriberExt,
    registry::LookupSpan,
    util::SubscriberInitExt,
};

const OURS: &str = env!("CARGO_CRATE_NAME");

pub fn start(level: Option<Level>) {
    let wanted = match env::var("RUST_LOG").map(|text| text.parse::<Targets>()) {
        _ if let Some(level) = level => Targets::new().with_default(level),
        Ok(Ok(targets)) if concerns_us(&targets) => targets,
        _ => Targets::new().with_default(Level::INFO),
    };
    // Libraries log whole messages and headers, with the arguments and keys in them.
    let filter =
        filter_fn(move |event| event.target().starts_with(OURS) && wanted.would_enable(event.target(), event.level()));
    let layer = tracing_subscriber::fmt::layer().log_internal_errors(false).event_format(Plain).with_writer(io::stderr);
    tracing_subscriber::registry().with(layer.with_filter(filter)).init();
}

/// The variable may be meant for another program.
fn concerns_us(targets: &Targets) -> bool {
    targets.default_level().is_some() || targets.iter().any(|(target, _)| target.starts_with(OURS))
}

/// The message alone, with its level only if that is one that has to be asked for.
struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Plain {
    fn format_event(&self, context: &FmtContext<S, N>, mut writer: Writer, event: &Event) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let label = if *event.metadata().level() > Level::INFO { "debug: " } else { "" };
        writeln!(writer, "{label}{}", text::lines(&message))
    }
}
