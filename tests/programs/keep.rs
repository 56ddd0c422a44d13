/// Keeps the optimizer from knowing or dropping a value.
#[inline(always)]
fn keep<T>(value: T) -> T {
    let mut slot = std::mem::ManuallyDrop::new(value);
    unsafe {
        std::arch::asm!("/* {0} */", in(reg) &mut slot);
    }
    std::mem::ManuallyDrop::into_inner(slot)
}
