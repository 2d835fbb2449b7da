//! Judging tests on our host, beside running the same cases in other ways.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mirrorfuzz::report::Table;
use mirrorfuzz_programs::score::Judge;

use crate::rivals::{self, Stock};
use crate::subject::{Subject, geometric_mean, median, pool, shown};
use crate::{cases, floor};

const CASES: usize = 256;
const ROUNDS: usize = 7;
const TURN: Duration = Duration::from_millis(180);

/// Runs the case at an index, and checks its output.
type Way<'a> = &'a (dyn Fn(usize) + Sync);

/// Runs a second in one round.
struct Round {
    ours: f64,
    one_thread: f64,
    native: f64,
    bubblewrap: f64,
    stock: f64,
    /// What the machine gives a second thread whose work shares nothing with the first.
    control: f64,
}

pub fn compare(programs: &[&str]) {
    let mut table = Table::new([
        "program",
        "ours",
        "native",
        "bwrap",
        "stock",
        "÷ native",
        "÷ bwrap",
        "÷ stock",
        "÷ 1 thread",
        "control",
        "floor µs",
        "host %",
    ]);
    let mut ratios: [Vec<f64>; 5] = Default::default();
    for name in programs {
        let (rounds, guest_share) = measure(name);
        let of = |figure: fn(&Round) -> f64| median(rounds.iter().map(figure));
        let rates = [of(|r| r.ours), of(|r| r.native), of(|r| r.bubblewrap), of(|r| r.stock)];
        let against = [
            of(|r| r.ours / r.native),
            of(|r| r.ours / r.bubblewrap),
            of(|r| r.ours / r.stock),
            of(|r| r.ours / r.one_thread),
            of(|r| r.control),
        ];
        ratios.iter_mut().zip(against).for_each(|(column, ratio)| column.push(ratio));
        let floor = [1e6 * guest_share / of(|r| r.one_thread), 100.0 * (1.0 - guest_share)];
        let figures = rates.map(|rate| shown(rate, 0)).into_iter();
        let figures = figures.chain(against.map(|ratio| shown(ratio, 2)));
        table.row([name.to_string()].into_iter().chain(figures).chain(floor.map(|x| shown(x, 1))));
    }
    let means = ratios.map(|column| shown(geometric_mean(&column), 2));
    let blank = |count| vec![String::new(); count];
    table.row([vec!["geometric mean".into()], blank(4), means.into(), blank(2)].concat());
    println!("Runs a second on two threads: medians of {ROUNDS} rounds over {CASES} cases");
    anstream::println!("{table}\n");
}

/// The ways take turns within each round, so that a busy moment falls on all alike.
fn measure(name: &str) -> (Vec<Round>, f64) {
    let subject = Subject::open(name);
    let (twin, world) = (subject.twin(), &subject.world);
    let suite = subject.record(cases::draw(name, CASES));
    let case = |index: usize| &suite.tests[index].steps[0].case;
    let check = |index: usize, stdout: Vec<u8>| {
        assert!(stdout == suite.tests[index].steps[0].expected.stdout, "{:?}", case(index));
    };
    let judge = Judge::new(&suite.manifest, &subject.program);
    let stock = Stock::new(subject.program.module().unwrap().bytes());
    let folders: Vec<_> = (0..CASES).map(|index| rivals::folder_for(case(index))).collect();
    let bwrap = rivals::find_bubblewrap();

    let ours: Way = &|index| assert!(judge.judge(&suite.tests[index]).passed());
    let (one, two) = (pool(1), pool(2));
    let round = |_| Round {
        one_thread: rate(&one, ours),
        ours: rate(&two, ours),
        control: rate(&two, &sort) / rate(&one, &sort),
        native: rate(&two, &|i| check(i, rivals::native(&twin, folders[i].path(), case(i), world))),
        bubblewrap: bwrap.as_ref().map_or(f64::NAN, |bwrap| {
            let run =
                |i: usize| rivals::bubblewrap(bwrap, &twin, folders[i].path(), case(i), world);
            rate(&two, &|i| check(i, run(i)))
        }),
        stock: rate(&two, &|i| check(i, stock.run(case(i), world))),
    };
    let rounds = (0..ROUNDS).map(round).collect();
    let guest_share = floor::guest_share(|| {
        repeat(ours, 0, TURN * 5);
    });
    (rounds, guest_share)
}

/// Work that makes no system call and stays in the processor's nearest cache.
fn sort(seed: usize) {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let mut numbers: [u32; 1024] = std::array::from_fn(|_| random.u32(..));
    std::hint::black_box(&mut numbers).sort_unstable();
}

/// Runs a second, over all threads of a pool. Each turn starts at another case.
fn rate(pool: &rayon::ThreadPool, way: Way) -> f64 {
    static START: AtomicUsize = AtomicUsize::new(0);
    let started = Instant::now();
    let runs = pool.broadcast(|_| repeat(way, START.fetch_add(101, Relaxed), TURN));
    runs.iter().sum::<usize>() as f64 / started.elapsed().as_secs_f64()
}

fn repeat(way: Way, first: usize, time: Duration) -> usize {
    let started = Instant::now();
    (first..)
        .take_while(|_| started.elapsed() < time)
        .map(|index| way(index % CASES))
        .fold(0, |runs, ()| runs + 1)
}
