use std::hint::black_box;

#[inline(never)]
fn row(length: usize) -> Vec<u8> {
    black_box(vec![1; length])
}

#[inline(never)]
fn table(length: usize) -> usize {
    let boxed = black_box(Box::new([length; 3])); // boxed
    row(boxed[0]).len() + 1 // calls
}

fn main() {
    for _ in 0..black_box(10) {
        black_box(table(black_box(100)));
    }
}
