//! The op ABI.

use crate::{Call, Result, Tensor};

#[link(wasm_import_module = "tenon")]
extern "C" {
    fn declare(text: *const u8, size: usize);
    fn input(name: *const u8, size: usize) -> *const Tensor;
    fn file(name: *const u8, size: usize) -> *const Tensor;
    fn output(
        name: *const u8,
        size: usize,
        dtype: u32,
        dims: *const usize,
        rank: usize,
        text: usize,
    ) -> *const Tensor;
    fn print(text: *const u8, size: usize);
    fn fail(text: *const u8, size: usize);
}

#[no_mangle]
extern "C" fn tenon_abi_1() {}

#[no_mangle]
extern "C" fn tenon_reserve(size: usize) -> usize {
    const PAGE: usize = 1 << 16;
    core::arch::wasm32::memory_grow::<0>(size.div_ceil(PAGE))
        .checked_mul(PAGE)
        .unwrap_or(0)
}

pub fn describe(signature: &str) {
    // A panic is a trap, which alone would not say why.
    std::panic::set_hook(Box::new(|panic| report(&panic.to_string())));
    unsafe { declare(signature.as_ptr(), signature.len()) }
}

pub fn run(op: fn(&Call) -> Result) {
    if let Err(error) = op(&Call(Backend)) {
        report(&error.to_string())
    }
}

fn report(message: &str) {
    unsafe { fail(message.as_ptr(), message.len()) }
}

pub(crate) struct Backend;

impl Backend {
    pub fn input(&self, name: &str) -> Option<&Tensor> {
        unsafe { input(name.as_ptr(), name.len()).as_ref() }
    }

    pub fn output(&self, name: &str, dtype: u32, shape: &[usize], text_size: usize) -> &Tensor {
        unsafe {
            &*output(
                name.as_ptr(),
                name.len(),
                dtype,
                shape.as_ptr(),
                shape.len(),
                text_size,
            )
        }
    }

    pub fn file(&self, name: &str) -> &Tensor {
        unsafe { &*file(name.as_ptr(), name.len()) }
    }

    pub fn log(&self, line: &str) {
        unsafe { print(line.as_ptr(), line.len()) }
    }
}
