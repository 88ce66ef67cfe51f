//! One epoch of a worker that the loop starts itself.

use std::fs::File;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;

use super::actor::GOAL_VARIABLE;
use super::output::OutputLog;
use super::supervise::TICK;
use super::{Progress, prompt, start};
use crate::agents::{self, Launch, Role, TurnFailure, Usage};
use crate::goal::{
    Actor, Claim, DeliveryState, Event, Goal, GoalError, Goals, Message, State, TurnEnding, TurnReport, Worker,
};
use crate::process::{Exit, Job, Stop};
use crate::verdict::Digest;
use crate::verdict::text::{decode, head, tail};

const LONGEST_RESULT: usize = 256 << 10;
const LONGEST_RESULT_IN_A_REPORT: usize = 4 << 10;
const MOST_OUTPUT: usize = 256 << 20;
/// `EX_TEMPFAIL`, by which a program asks to be run again later.
const TRY_LATER: i32 = 75;
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// A turn's report, and the whole of its result.
pub(crate) struct Reported {
    pub report: TurnReport,
    result: String,
    rate_limited: bool,
}

impl Reported {
    pub fn new(ending: TurnEnding, result: &str) -> Self {
        let result = match tail(result, LONGEST_RESULT) {
            end if end.len() < result.len() => format!("[the start of the result is left out]\n{end}"),
            whole => whole.to_owned(),
        };
        let (text, digest) = (head(&result, LONGEST_RESULT_IN_A_REPORT).to_owned(), Digest::of(&result));
        let report =
            TurnReport { ending, text, digest, error: None, exit_code: None, usage: Usage::default(), session: None };
        Self { report, result, rate_limited: false }
    }

    fn not_started(error: impl ToString) -> Self {
        let mut reported = Self::new(TurnEnding::NotStarted, "");
        reported.report.error = Some(error.to_string());
        reported
    }

    fn exited(exit: &Exit, result: &str, error: Option<String>) -> Self {
        let (ending, exit_code) = match exit {
            Exit::Stopped | Exit::TimedOut => return Self::new(TurnEnding::CutShort, result),
            Exit::Code(code) if error.is_none() => (TurnEnding::Finished, Some(*code)),
            Exit::Code(code) => (TurnEnding::Failed, Some(*code)),
            Exit::Signal(_) | Exit::OverLimit(_) => (TurnEnding::Failed, None),
        };
        let new = Self::new(ending, result);
        Self { report: TurnReport { error, exit_code, ..new.report }, ..new }
    }

    /// Records the end of an epoch's turn, which also shows that its prompt arrived.
    pub fn settle(self, goals: &Goals, id: &str, epoch: u32) -> Result<Goal, GoalError> {
        let long = (self.result.len() > self.report.text.len()).then_some(self.result.as_bytes());
        goals.update(id, Actor::Driver, long.as_slice(), |goal| {
            let started = !matches!(self.report.ending, TurnEnding::NotStarted | TurnEnding::SessionLost);
            let arrived = started && goal.delivery(Message::Prompt) == Some(DeliveryState::Intent);
            let confirmed = arrived.then_some(prompt_delivery(epoch, DeliveryState::Confirmed));
            Ok(confirmed.into_iter().chain([Event::Settled { epoch, turn: Box::new(self.report) }]).collect())
        })
    }
}

/// Where news from a running worker goes.
struct Listener<'a, 'p> {
    log: &'a mut OutputLog,
    progress: &'a mut (dyn FnMut(Progress<'_>) + 'p),
    spent: &'a Mutex<Usage>,
}

impl Listener<'_, '_> {
    fn hear(&mut self, text: &str) {
        text.lines().for_each(|line| self.hear_line(line));
    }

    fn hear_line(&mut self, line: &str) {
        if self.log.add(line) {
            (self.progress)(Progress::Output(line));
        }
    }
}

fn prompt_delivery(epoch: u32, state: DeliveryState) -> Event {
    Event::Delivery { epoch, message: Message::Prompt, state }
}

fn may_work(goal: &Goal) -> bool {
    matches!(goal.state, State::Active | State::Armed)
        && !goal.finish_requested
        && goal.overdue(Timestamp::now()).is_none()
}

impl Goals {
    /// Runs the worker for the epoch that has begun, waiting out any rate limit, and records how it ended.
    pub(super) fn work(
        &self,
        claim: &Claim,
        mut goal: Goal,
        interrupt: &Stop,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Goal, GoalError> {
        let (id, epoch) = (claim.id(), goal.epoch());
        let mut log = OutputLog::create(&self.output_path(id, epoch));
        let mut wait = FIRST_WAIT;
        let mut turn = loop {
            let lock = self.lock_for_worker(claim)?;
            let spent = Mutex::new(Usage::default());
            let wanted =
                |goal: &Goal| may_work(goal) && spent.lock().is_ok_and(|spent| goal.overspent_with(*spent).is_none());
            let mut listener = Listener { log: &mut log, progress, spent: &spent };
            let turn = self.supervise(id, interrupt, wanted, |stop| self.run_worker(&goal, lock, stop, &mut listener));
            if !turn.rate_limited {
                break turn;
            }
            let until = Timestamp::now() + wait;
            wait = (wait * 2).min(LONGEST_WAIT);
            goal = self.record(id, Actor::Driver, [Event::RateLimited { until, turn: Box::new(turn.report) }])?;
            progress(Progress::Step(&goal));
            let may_retry = |goal: &Goal| may_work(goal) && goal.overspent().is_none() && !interrupt.due();
            while Timestamp::now() < until && may_retry(&self.current(id)?) {
                std::thread::sleep(TICK);
            }
            let again = prompt_delivery(epoch, DeliveryState::Intent);
            goal = self.update(id, Actor::Driver, &[], |goal| Ok(Vec::from_iter(may_retry(goal).then_some(again))))?;
            if goal.waiting_until.is_some() {
                break Reported::new(TurnEnding::CutShort, "");
            }
        };
        drop(log);
        let overdue = self.pause_if(id, interrupt)?.overdue(Timestamp::now());
        if let Some(overdue) = overdue.filter(|_| turn.report.ending == TurnEnding::CutShort) {
            (turn.report.ending, turn.report.error) = (TurnEnding::TimedOut, Some(overdue.detail));
        }
        turn.settle(self, id, epoch)
    }

    fn run_worker(&self, goal: &Goal, lock: File, stop: &Stop, listener: &mut Listener<'_, '_>) -> Reported {
        let (spec, prompt) = (&goal.spec, prompt::for_epoch(goal));
        let task = spec.workflow.as_ref().and_then(|name| spec.task.strip_prefix(name)).unwrap_or(&spec.task);
        let variables = [
            (GOAL_VARIABLE, goal.id.clone()),
            ("SEALGATE_EPOCH", goal.epoch().to_string()),
            ("SEALGATE_TASK", task.trim_start().replace('\0', " ")),
            ("PWD", spec.root.display().to_string()),
        ];
        let shape = |job| Job::envs(job, variables).cwd(&spec.root).stop(stop).hold(lock);
        match &spec.worker {
            Worker::Command { argv } => match start::locate(argv, &spec.root) {
                Ok(program) => {
                    let job = Job::new(program).args(&argv[1..]).envs(agents::inherited_variables());
                    run_program(shape(job.input(prompt.as_bytes())), listener)
                }
                Err(missing) => Reported::not_started(missing),
            },
            Worker::Agent { agent, model, arguments, fresh } => {
                let budget = spec.bounds.max_cost.map(|most| most - goal.spent.cost.unwrap_or(0.0));
                let resume = goal.session.as_ref().filter(|_| !fresh);
                let launch = Launch {
                    model: model.as_deref(),
                    extra: arguments,
                    budget,
                    resume,
                    ..Launch::new(*agent, Role::Worker)
                };
                self.run_agent(goal, launch, &prompt, shape, listener)
            }
            Worker::Session(pin) => Reported::not_started(format!("{pin} is not the loop's to start")),
        }
    }

    fn run_agent<'a>(
        &self,
        goal: &Goal,
        launch: Launch<'_>,
        prompt: &'a str,
        shape: impl FnOnce(Job<'a>) -> Job<'a>,
        listener: &mut Listener<'_, '_>,
    ) -> Reported {
        let mut acted = false;
        let turn = launch.run(prompt, shape, |activity| {
            if !std::mem::replace(&mut acted, true) {
                // Recorded at once so that a killed loop resumes this session. A failure shows when the turn settles.
                let opened = activity.session.filter(|_| launch.resume.is_none());
                let opened = opened.map(|id| Event::SessionOpened { id: id.to_owned() });
                let confirmed = prompt_delivery(goal.epoch(), DeliveryState::Confirmed);
                let _ = self.record(&goal.id, Actor::Driver, opened.into_iter().chain([confirmed]));
            }
            listener.spent.lock().iter_mut().for_each(|spent| **spent = activity.spent);
            listener.hear(activity.text);
        });
        let turn = match turn {
            Ok(turn) => turn,
            Err(error) => return Reported::not_started(error),
        };
        let mut reported = Reported::exited(&turn.exit, &turn.text, turn.failure.as_ref().map(ToString::to_string));
        reported.report.error.iter().for_each(|error| listener.hear(error));
        reported.report.usage = turn.usage;
        reported.rate_limited = matches!(turn.failure, Some(TurnFailure::RateLimited(_)));
        match turn.failure {
            Some(TurnFailure::SessionLost(_)) => reported.report.ending = TurnEnding::SessionLost,
            // An agent that was ended before it did anything may not have saved its new session.
            Some(_) if !acted && launch.resume.is_none() => {}
            _ => reported.report.session = turn.session,
        }
        reported
    }
}

fn run_program(job: Job<'_>, listener: &mut Listener<'_, '_>) -> Reported {
    let job = job.output_limit(MOST_OUTPUT).keep(LONGEST_RESULT + 1);
    let finished = match job.on_line(|line| listener.hear_line(line)).run() {
        Ok(finished) => finished,
        Err(error) => return Reported::not_started(format!("cannot start the worker: {error}")),
    };
    let complaint = decode(&finished.stderr);
    listener.hear(&complaint);
    let error = match &finished.exit {
        Exit::Code(0) | Exit::Stopped | Exit::TimedOut => None,
        Exit::Code(code) if complaint.trim().is_empty() => Some(format!("it exited {code}")),
        Exit::Code(code) => Some(format!("it exited {code}: {}", tail(complaint.trim(), 500))),
        Exit::Signal(signal) => Some(format!("it was killed by signal {signal}")),
        Exit::OverLimit(limit) => Some(format!("it went over the limit of {limit}")),
    };
    let reported = Reported::exited(&finished.exit, &decode(&finished.stdout), error);
    Reported { rate_limited: finished.exit == Exit::Code(TRY_LATER), ..reported }
}
