// Threads that pass made-up requests through a channel until the input ends. Then one leaks.
use std::hint::black_box;
use std::sync::mpsc::sync_channel;
use std::{io, thread};

#[inline(never)]
#[no_mangle]
fn counted() {
    for _ in 0..1000 {
        black_box(Box::leak(Box::new([1u8; 72])));
    }
}

fn main() {
    let (sender, receiver) = sync_channel::<String>(64);
    for _ in 0..2 {
        let sender = sender.clone();
        thread::spawn(move || (0..).all(|i| sender.send("x".repeat(1 + i % 900)).is_ok()));
    }
    let input = thread::spawn(|| io::stdin().read_line(&mut String::new()));
    println!("ready");
    while !input.is_finished() {
        assert!(receiver.recv().unwrap().bytes().all(|byte| byte == b'x'));
    }
    counted();
}
