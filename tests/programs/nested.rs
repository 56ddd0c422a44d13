include!("keep.rs");

#[inline(never)]
fn row(length: usize) -> Vec<u8> {
    keep(vec![1; length])
}

#[inline(never)]
fn table(length: usize) -> usize {
    let boxed = keep(Box::new([length; 3])); // boxed
    row(boxed[0]).len() + 1 // calls
}

fn main() {
    for _ in 0..keep(10) {
        keep(table(keep(100)));
    }
}
