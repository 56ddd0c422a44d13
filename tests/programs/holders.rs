// A static and a thread-local that keep what is put into them.
use std::cell::Cell;
use std::sync::Mutex;

static CACHE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
thread_local!(static SCRATCH: Cell<*mut u8> = const { Cell::new(std::ptr::null_mut()) });

fn main() {
    for _ in 0..100 {
        let entry = vec![1u8; 10_000]; // an entry
        CACHE.lock().unwrap().push(entry);
    }
    let scratch = vec![1u8; 5_000]; // the scratch
    SCRATCH.with(|cell| cell.set(scratch.leak().as_mut_ptr()));
}
