//! Loops over ranges, slices and arrays.
use super::mix;

fn data(a: u64, b: u64) -> [u32; 8] {
    core::array::from_fn(|i| (a >> (4 * i)) as u32 % 97 + (b >> i) as u32 % 3)
}

fn step(hash: u64, x: impl Into<u64>) -> u64 {
    hash.wrapping_mul(31) ^ x.into()
}

pub fn ranges(a: u64, b: u64, c: u64) -> u64 {
    let (low, high, mut hash) = (a as u8, b as u8, 0);
    for i in low..high { hash = step(hash, i); }
    for i in low..=high { hash = step(hash, i); }
    for i in (low..high).rev() { hash = step(hash, i); }
    for i in (low as i8..=high as i8).rev() { hash = step(hash, i as u8); }
    for i in (low as usize..high as usize).step_by(c as usize % 7) { hash = step(hash, i as u64); }
    hash
}

pub fn stepped(a: u64, b: u64, c: u64) -> u64 {
    let (low, high, by, mut hash) = (a as i8 as i32, b as i8 as i32, c as usize % 9 + 1, 0);
    for i in (low..high).step_by(by) { hash = step(hash, i as u32); }
    for i in (low..=high).step_by(by) { hash = step(hash, i as u32); }
    for i in (low..high).rev().step_by(by) { hash = step(hash, i as u32); }
    for i in (0..b as u32 % 50).step_by(by).rev() { hash = step(hash, i); }
    for i in (a as u32 % 9..).step_by(by).take(5) { hash = step(hash, i); }
    hash
}

pub fn labelled_loops(a: u64, b: u64, _: u64) -> u64 {
    let mut hash = 0;
    'outer: for i in 0..a % 9 {
        let mut j = 0;
        hash += loop {
            j += 1;
            if j == b % 5 { continue 'outer; }
            if i * j == 12 { break 'outer; }
            if j > i { break j * 3; }
        };
    }
    hash
}

pub fn slices(a: u64, b: u64, c: u64) -> u64 {
    let (all, mut hash) = (data(a, b), 0);
    let part = &all[b as usize % 4..c as usize % 10];
    for x in part { hash = step(hash, *x); }
    for (i, x) in part.iter().enumerate().rev() { hash = step(hash + i as u64, *x); }
    for (x, y) in part.iter().zip(&all) { hash = step(hash, x * y); }
    for x in all.iter().skip(a as usize % 5).step_by(2).take(3) { hash = step(hash, *x); }
    hash
}

pub fn chunks(a: u64, b: u64, c: u64) -> u64 {
    let (mut all, mut hash) = (data(a, b), 0);
    for chunk in all.chunks(c as usize % 5) { hash = step(hash, chunk[0] + chunk.len() as u32); }
    for chunk in all.chunks_exact_mut(3) { chunk.swap(0, 2); }
    for chunk in all.chunks_mut(3) { chunk[0] += 1; }
    for window in all.windows(2) { hash = step(hash, window[1] - window[0]); }
    step(hash, all.chunks_exact(3).remainder()[1])
}

pub fn folds(a: u64, b: u64, _: u64) -> u64 {
    let all = data(a, b);
    mix([
        all.iter().sum::<u32>() as u64,
        all.iter().copied().filter(|x| x % 2 == 0).count() as u64,
        all.iter().map(|&x| x as u64 + 1).product(),
        all.iter().zip(all.iter().rev()).map(|(x, y)| x * y).sum::<u32>() as u64,
        (0..a % 20).map(|i| i * i).fold(7, step),
        (0..=a % 20).sum(),
    ])
}

pub fn extremes(a: u64, b: u64, _: u64) -> u64 {
    let all = data(a, b);
    mix([
        *all.iter().max().unwrap() as u64,
        all.iter().copied().min().unwrap() as u64,
        all.iter().map(|&x| x as f32).fold(f32::NEG_INFINITY, f32::max) as u64,
        all.into_iter().reduce(|x, y| x ^ y).unwrap() as u64,
    ])
}

pub fn keyed_extremes(a: u64, b: u64, _: u64) -> u64 {
    let all = data(a, b);
    mix([
        all.iter().enumerate().max_by_key(|&(_, x)| *x).unwrap().0 as u64,
        all.iter().enumerate().min_by(|x, y| x.1.cmp(y.1)).unwrap().0 as u64,
    ])
}

pub fn searches(a: u64, b: u64, c: u64) -> u64 {
    let (all, wanted) = (data(a, b), c as u32 % 97);
    mix([
        all.iter().position(|&x| x > wanted).unwrap_or(9) as u64,
        all.iter().any(|&x| x == wanted) as u64,
        all.iter().all(|&x| x != 0) as u64,
        all.iter().find(|&&x| x % 5 == 0).map_or(0, |&x| x as u64),
        all.iter().take_while(|&&x| x < wanted).count() as u64,
    ])
}

pub fn containment(a: u64, b: u64, c: u64) -> u64 {
    mix([data(a, b).contains(&(c as u32 % 97)) as u64, (3..9).contains(&c) as u64, (a..=b).contains(&c) as u64])
}

pub fn bisection(a: u64, _: u64, _: u64) -> u64 {
    let sorted = [1, 3, 4, 8, 15, 16, 23, 42];
    sorted.binary_search(&(a % 50)).unwrap_or_else(|at| at + 100) as u64 + sorted.partition_point(|&x| x < a % 30) as u64
}

pub fn chained(a: u64, b: u64, _: u64) -> u64 {
    let mut hash = 0;
    for x in (0..a % 4).chain(core::iter::once(b)).chain(7..9) { hash = step(hash, x); }
    for (i, j) in (0..a % 3).flat_map(|i| (0..b % 4).map(move |j| (i, j))) { hash = step(hash + i, j); }
    (1..6).filter_map(|i| a.checked_sub(i)).for_each(|x| hash = step(hash, x));
    hash
}

pub fn generated(a: u64, b: u64, _: u64) -> u64 {
    let mut hash = 0;
    for x in core::iter::successors(Some(a % 200), |&x| (x > 1).then_some(x / 2)) { hash = step(hash, x); }
    for x in (0..b % 6).scan(0, |sum, x| { *sum += x; Some(*sum) }) { hash = step(hash, x); }
    let mut numbers = (0..b % 6).peekable();
    while let Some(x) = numbers.next() { hash = step(hash + numbers.peek().copied().unwrap_or(1), x); }
    hash
}

pub fn long_chain(a: u64, b: u64, _: u64) -> u64 {
    let all = data(a, b);
    all.iter().copied().enumerate().skip(1).zip(1u32..).filter(|((i, _), _)| i % 3 != 0).map(|((_, x), y)| x * y).take(4).map(u64::from).sum()
}

pub fn updates(a: u64, b: u64, c: u64) -> u64 {
    let (mut all, other) = (data(a, b), data(b, c));
    all.iter_mut().zip(other).for_each(|(x, y)| *x += y);
    let (left, right) = all.split_at_mut(c as usize % 10);
    left.fill(4);
    if let [first, .., last] = right { core::mem::swap(first, last); }
    mix(all.map(u64::from))
}

pub fn copies(a: u64, b: u64, c: u64) -> u64 {
    let (mut all, other) = (data(a, b), data(b, c));
    all[..a as usize % 4].copy_from_slice(&other[5..5 + b as usize % 4]);
    all.copy_within(1..5, c as usize % 6);
    mix(all.map(u64::from))
}

pub fn reversal(a: u64, b: u64, c: u64) -> u64 {
    let mut all = data(a, b);
    all[..c as usize % 9].reverse();
    mix(all.map(u64::from))
}

pub fn equality(a: u64, b: u64, c: u64) -> u64 {
    let (all, other) = (data(a, b), data(a, c));
    mix([(all == other) as u64, (all[..2] == other[..c as usize % 4]) as u64])
}

pub fn fixed_chunks(a: u64, b: u64, c: u64) -> u64 {
    let all = data(a, b);
    let pair: [u32; 2] = all[1..c as usize % 5].try_into().unwrap();
    let (first, rest) = all.split_first().unwrap();
    mix([pair[1], *first, *rest.last().unwrap(), all.get(c as usize % 12).copied().unwrap_or(5)].map(u64::from))
}

pub fn nested_zips(a: u64, b: u64, c: u64) -> u64 {
    let (first, second, mut hash) = (data(a, b), data(b, c), 0);
    for ((x, y), z) in first.iter().zip(&second).zip(first.iter().skip(2)).skip(c as usize % 3).step_by(2) { hash = step(hash, x * y + z); }
    hash
}

// rustc's inliner gives up within each of these chains.
pub fn strided_folds(a: u64, b: u64, c: u64) -> u64 {
    let (mut all, other, by) = (data(a, b), data(b, c), c as usize % 4);
    assert!(a != 3, "a is {a}");
    all.iter_mut().skip(a as usize % 3).step_by(by).for_each(|x| *x += 1);
    let dot: u32 = all.iter().zip(&other).skip(1).step_by(by).map(|(x, y)| x * y).sum();
    step(dot as u64, all.iter().skip(b as usize % 9).step_by(by).copied().fold(0, u32::max))
}

pub fn any_and_all(a: u64, b: u64, _: u64) -> u64 {
    u64::from((a % 9..9).any(|x| x == b % 9)) + 2 * u64::from((a % 9..9).step_by(2).all(|x| x > b % 9))
}
