//! Shows a call's progress in the terminal, and puts its questions to the person there.

use std::io::{self, IsTerminal, Write};

use futures::{FutureExt, future::BoxFuture};
use indicatif::{ProgressBar, ProgressStyle};
use mcpo_tools_gateway::interactive_call::Frontend;
use mcpo_tools_os::desktop::open_in_browser;
use mcpo_tools_protocol::{
    event::{Action, Answer, InputRequest, Progress},
    raw_object::RawObject,
};
use mcpo_tools_runtime::sandbox::Component;
use mcpo_tools_shared::{Error, text};

use super::{input, output};

const STEPS: f64 = 1000.0;
/// For one field. At the end of stdin, every answer is empty.
const MAX_TRIES: usize = 5;

pub fn has_person() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Off a terminal, nothing shows.
pub struct Terminal<'a> {
    component: &'a Component,
    bar: ProgressBar,
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Frontend for Terminal<'_> {
    fn ask(&self, input_request: &InputRequest) -> Option<BoxFuture<'_, Answer>> {
        let input_request = input_request.clone();
        let asking = async move {
            let bar_hidden = HiddenBar::new(&self.bar);
            let answer = self.elicit(&input_request).await;
            drop(bar_hidden);
            answer.map_or_else(|_| input_request.unanswered(), Ok)
        };
        Some(asking.boxed())
    }

    async fn progress(&self, report: Progress) {
        let share = report.total.filter(|total| *total > 0.0).map(|total| report.progress / total);
        let look =
            if share.is_some() { "{bar:30} {percent}% {elapsed} {wide_msg}" } else { "{spinner} {elapsed} {wide_msg}" };
        self.bar.set_style(ProgressStyle::with_template(look).unwrap_or_else(|_| ProgressStyle::default_bar()));
        self.bar.update(|state| state.set_pos((share.unwrap_or(0.0) * STEPS) as u64));
        self.bar.set_message(text::line(&report.message.unwrap_or_else(|| report.progress.to_string())).into_owned());
    }
}

/// Keeps the bar from drawing over a question.
struct HiddenBar<'a>(&'a ProgressBar);

impl<'a> HiddenBar<'a> {
    fn new(bar: &'a ProgressBar) -> Self {
        bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        Self(bar)
    }
}

impl Drop for HiddenBar<'_> {
    fn drop(&mut self) {
        self.0.set_draw_target(indicatif::ProgressDrawTarget::stderr());
    }
}

fn say(words: &str) {
    let _ = writeln!(io::stderr(), "{}", text::lines(words));
}

impl<'a> Terminal<'a> {
    pub fn new(component: &'a Component) -> Self {
        Self { component, bar: ProgressBar::new(STEPS as u64) }
    }

    async fn elicit(&self, input_request: &InputRequest) -> Result<String, Error> {
        let params = RawObject::parse(&input_request.params).unwrap_or_default();
        let message: String = params.get("message").unwrap_or_default();
        if input_request.approves.is_some() {
            say(&message);
            return approve().await;
        }
        say(&format!("The server {} asks: {message}", text::revealed(&input_request.server)));
        match params.get::<String>("url") {
            Some(url) => offer_url(&url).await,
            None if input::confirm("Answer it?".into()).await? => self.fill_in(&input_request.params).await,
            None => Ok(Action::Decline.answer(None)),
        }
    }

    async fn fill_in(&self, params: &str) -> Result<String, Error> {
        let mut content = RawObject::default();
        'fields: for field in self.component.form_fields(params).await? {
            for _ in 0..MAX_TRIES {
                let typed = input::answer(format!("{}: ", text::line(&field.prompt)), false).await?;
                match self.component.read_field(params, &field.name, &typed).await? {
                    Ok(value) => {
                        value.into_iter().for_each(|value| content.set_raw(&field.name, value));
                        continue 'fields;
                    }
                    Err(problem) => output::hint(&problem),
                }
            }
            return Ok(Action::Cancel.answer(None));
        }
        Ok(Action::Accept.answer(Some(&content.to_string())))
    }
}

async fn approve() -> Result<String, Error> {
    let typed = input::answer("Run it? [y]es, [a]lways in this command, [N]o: ".into(), false).await?;
    Ok(match typed.trim().to_lowercase().as_str() {
        "y" | "yes" => Action::Accept.answer(None),
        "a" | "always" => Action::Accept.answer(Some(r#"{"remember":true}"#)),
        _ => Action::Decline.answer(None),
    })
}

/// Any other scheme could start any program that has registered it.
async fn offer_url(url: &str) -> Result<String, Error> {
    let Some(url) = url::Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme())) else {
        output::remark("warning", "its address is no web address, so the question is declined");
        return Ok(Action::Decline.answer(None));
    };
    say(url.as_str());
    if !input::confirm(format!("Open this address, at {}?", url.host_str().unwrap_or_default())).await? {
        return Ok(Action::Decline.answer(None));
    }
    if let Err(error) = open_in_browser(url.as_str()) {
        output::remark("note", &format!("No browser could be opened, so open it yourself: {error}."));
    }
    Ok(Action::Accept.answer(None))
}
