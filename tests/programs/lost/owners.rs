// Loses a forgotten vector and a cycle of two Rc, and keeps a vector of boxes in a static.
use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Mutex;

struct Node(RefCell<Option<Rc<Node>>>);

static KEPT: Mutex<Vec<Box<[u8; 100]>>> = Mutex::new(Vec::new());

#[inline(never)]
fn lose() {
    std::mem::forget(black_box(vec![0u8; 1000]));
    let first = Rc::new(Node(RefCell::new(None)));
    let second = Rc::new(Node(RefCell::new(Some(first.clone()))));
    *first.0.borrow_mut() = Some(black_box(second));
}

fn main() {
    for _ in 0..10 {
        KEPT.lock().unwrap().push(Box::new([0; 100]));
    }
    std::thread::spawn(lose).join().unwrap();
}
