// Holds 1,000 blocks of 4,000 bytes, from the global allocator that a --cfg flag chooses.
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Chosen;
static NEXT: AtomicUsize = AtomicUsize::new(0);

unsafe impl GlobalAlloc for Chosen {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if cfg!(forwards) {
            return System.alloc(layout);
        }
        if NEXT.load(Relaxed) == 0 {
            let chunk = System.alloc(Layout::from_size_align_unchecked(8 << 20, 16));
            NEXT.store(chunk as usize, Relaxed);
            self.alloc(layout);
        }
        NEXT.fetch_add((layout.size() + 63) & !63, Relaxed) as *mut u8
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if cfg!(forwards) {
            System.dealloc(block, layout)
        }
    }
}

#[global_allocator]
static ALLOCATOR: Chosen = Chosen;

#[inline(never)]
fn hold() {
    for _ in 0..1000 {
        std::mem::forget(Vec::<u8>::with_capacity(4000));
    }
}

fn main() {
    drop(Box::new(1));
    hold();
}
