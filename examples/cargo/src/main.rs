//! A tiny register machine. Its programs mostly add, which only a profile can tell the compiler.

trait Operation {
    fn apply(&self, value: u64) -> u64;
}

struct Add(u64);
struct Rotate(u32);
struct Collatz;

impl Operation for Add {
    fn apply(&self, value: u64) -> u64 {
        value.wrapping_add(self.0)
    }
}

impl Operation for Rotate {
    fn apply(&self, value: u64) -> u64 {
        value.rotate_left(self.0)
    }
}

impl Operation for Collatz {
    fn apply(&self, value: u64) -> u64 {
        if value % 2 == 0 {
            value / 2
        } else {
            value.wrapping_mul(3).wrapping_add(1)
        }
    }
}

fn operation(index: u32) -> Box<dyn Operation> {
    match index % 50 {
        0 => Box::new(Collatz),
        1 => Box::new(Rotate(index % 7)),
        _ => Box::new(Add(index.into())),
    }
}

#[inline(never)]
fn run(program: &[Box<dyn Operation>], mut value: u64) -> u64 {
    for operation in program {
        value = operation.apply(value);
    }
    value
}

fn main() {
    let program: Vec<_> = (0..1000).map(operation).collect();
    let checksum = (0..100_000).fold(1, |value, _| run(&program, value));
    println!("{checksum}");
}
