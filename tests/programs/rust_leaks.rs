// Leaks nothing; or, with an argument, 100 bytes in main and 3,000 in a thread.
use std::hint::black_box;

fn lose(size: usize) {
    if std::env::args().count() > 1 {
        black_box(vec![1u8; size].leak());
    }
}

fn main() {
    std::io::stdin().read_line(&mut String::new()).unwrap();
    println!("{:?}", std::thread::current().name());
    lose(100);
    std::thread::spawn(|| lose(3000)).join().unwrap();
}
