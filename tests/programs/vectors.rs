mod shapes {
    #[inline(never)]
    pub fn boxes(count: usize) {
        for i in 0..count {
            std::hint::black_box(Box::new([i; 4])); // boxes
        }
    }
}

fn main() {
    shapes::boxes(std::hint::black_box(25));
}
