// Each case is a function that allocates for one reason. The program prints, for each, its name,
// its result and how often it called the allocator.
use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static CALLS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.fetch_add(1, Relaxed);
        System.alloc(layout)
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        CALLS.fetch_add(1, Relaxed);
        System.realloc(block, layout, size)
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        System.dealloc(block, layout)
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[inline(never)]
fn pushes(_: &Input) -> usize {
    let mut squares = Vec::new();
    for i in 0..1000u32 {
        squares.push(i * i);
    }
    black_box(&squares).len()
}

#[inline(never)]
fn appends(_: &Input) -> usize {
    let mut text = String::new();
    for _ in 0..500 {
        text.push_str("word ");
    }
    black_box(&text).len()
}

#[inline(never)]
fn rehashes(_: &Input) -> usize {
    let mut seen = HashMap::new();
    for i in 0..1000u64 {
        seen.insert(i, i);
    }
    black_box(&seen).len()
}

#[inline(never)]
fn collects(_: &Input) -> usize {
    let odd: Vec<u64> = (0..1000).filter(|i| i % 2 == 1).collect();
    black_box(&odd).len()
}

#[inline(never)]
fn clones(input: &Input) -> usize {
    let mut sum = 0;
    for _ in 0..50 {
        let local = input.names.clone();
        sum += black_box(&local).len();
    }
    sum
}

#[inline(never)]
fn converts(input: &Input) -> usize {
    let mut sum = 0;
    for word in &input.names {
        let owned = word.to_string();
        sum += black_box(&owned).len();
    }
    sum
}

#[inline(never)]
fn formats(_: &Input) -> usize {
    (0..50).map(|i| black_box(format!("line {i} of {}", i * i)).len()).sum()
}

#[inline(never)]
fn makes_scratch(_: &Input) -> usize {
    let mut sum = 0;
    for _ in 0..200 {
        let scratch = vec![1.0f64; 256];
        sum += black_box(&scratch).len();
    }
    sum
}

// This allocates what it needs, and must get no advice.
#[inline(never)]
fn reserved(_: &Input) -> usize {
    let mut exact = Vec::with_capacity(1000);
    for i in 0..1000u32 {
        exact.push(i);
    }
    black_box(&exact).len()
}

struct Input {
    names: Vec<String>,
}

macro_rules! run {
    ($input:expr, $($case:ident),*) => {$(
        let before = CALLS.load(Relaxed);
        let result = $case($input);
        let calls = CALLS.load(Relaxed) - before;
        println!("{} {} {}", stringify!($case), result, calls);
    )*};
}

fn main() {
    let input = Input {
        names: (0..20).map(|i| "x".repeat(20 + i)).collect(),
    };
    run!(&input, pushes, appends, rehashes, collects, clones, converts, formats, makes_scratch, reserved);
}
