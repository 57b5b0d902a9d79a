// Reads a guard's number and its arguments from each line, and prints the answer. The test writes
// guard.rs, and call.rs with an arm for each guard.
mod guard;

use guard::{Buffer, Launch, Violation};

type Words<'a> = std::str::SplitWhitespace<'a>;

trait Argument {
    fn read(words: &mut Words) -> Self;
}

fn next<T: Argument>(words: &mut Words) -> T {
    T::read(words)
}

macro_rules! arguments {
    ($words:ident: $($t:ty),* => $read:expr) => {
        $(impl Argument for $t {
            fn read($words: &mut Words) -> Self {
                $read
            }
        })*
    };
}

arguments!(w: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize => w.next().unwrap().parse().unwrap());
arguments!(w: f32, f64 => Self::from_bits(next(w)));
arguments!(w: bool => next::<u8>(w) == 1);
arguments!(w: char => char::from_u32(next(w)).unwrap());
arguments!(w: Buffer => Buffer { address: next(w), bytes: next(w) });
arguments!(w: Launch => Launch { block: (next(w), next(w), next(w)), grid: (next(w), next(w), next(w)), dynamic_shared: next(w) });

impl<T: Argument, const N: usize> Argument for [T; N] {
    fn read(words: &mut Words) -> Self {
        std::array::from_fn(|_| next(words))
    }
}

fn main() {
    for line in std::io::stdin().lines() {
        let line: String = line.unwrap();
        let w: &mut Words = &mut line.split_whitespace();
        let answer: Result<(), Violation> = include!("call.rs");
        match answer.map_err(Box::<dyn std::error::Error>::from) {
            Ok(()) => println!("ok"),
            Err(violation) => println!("{violation}"),
        }
    }
}
