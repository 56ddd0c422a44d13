include!("keep.rs");

mod shapes {
    #[inline(never)]
    pub fn boxes(count: usize) {
        for i in 0..count {
            crate::keep(Box::new([i; 4])); // boxes
        }
    }
}

fn main() {
    shapes::boxes(keep(25));
}
