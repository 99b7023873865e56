//! The SDK for writing a Tenon op in Rust.
//!
//! ```
//! use tenon_op::{Call, Result};
//!
//! tenon_op::register!("input x float32[...] \n output y float32[...]", double);
//!
//! fn double(call: &Call) -> Result {
//!     let (x, shape) = call.input::<f32>("x")?;
//!     let y = call.output::<f32>("y", shape)?;
//!     y.iter_mut().zip(x).for_each(|(y, x)| *y = 2.0 * x);
//!     Ok(())
//! }
//! ```
//!
//! Outside WebAssembly, a test can make a [`Call`] with `Call::default()`.

use std::slice;

#[cfg_attr(target_arch = "wasm32", path = "sandbox.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "native.rs")]
#[doc(hidden)]
pub mod backend;

/// An error fails the call with its message.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The dtype of strings. Dtypes have the numbers that ONNX gives them.
pub const STRING: u32 = 8;

/// A Rust type that a dtype has.
///
/// # Safety
/// It must have the layout of that dtype's elements.
pub unsafe trait Element: Copy {
    const DTYPE: u32;
}

macro_rules! elements {
    ($($t:ty = $dtype:literal),*) => { $(unsafe impl Element for $t { const DTYPE: u32 = $dtype; })* };
}
elements!(
    f32 = 1,
    u8 = 2,
    i8 = 3,
    u16 = 4,
    i16 = 5,
    i32 = 6,
    i64 = 7,
    bool = 9,
    f64 = 11,
    u32 = 12,
    u64 = 13
);

/// A tensor of any dtype.
#[repr(C)]
pub struct Tensor {
    dtype: u32,
    rank: usize,
    dims: *const usize,
    count: usize,
    data: *mut u8,
    size: usize,
}

impl Tensor {
    pub fn dtype(&self) -> u32 {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        unsafe { slice::from_raw_parts(self.dims, self.rank) }
    }

    pub fn bytes(&self) -> &[u8] {
        unsafe { slice::from_raw_parts(self.data, self.size) }
    }

    pub fn elements<T: Element>(&self) -> Result<&[T]> {
        self.expect(T::DTYPE)?;
        Ok(unsafe { slice::from_raw_parts(self.data.cast(), self.count) })
    }

    pub fn strings(&self) -> Result<Vec<&str>> {
        self.expect(STRING)?;
        let (ends, text) = self.bytes().split_at(4 * self.count);
        let mut start = 0;
        let string = |end: &[u8]| {
            let end = u32::from_le_bytes(end.try_into()?) as usize;
            Ok(std::str::from_utf8(
                &text[std::mem::replace(&mut start, end)..end],
            )?)
        };
        ends.chunks(4).map(string).collect()
    }

    fn expect(&self, dtype: u32) -> Result {
        if self.dtype != dtype {
            return Err(format!("a tensor of the dtype {} was read as {dtype}", self.dtype).into());
        }
        Ok(())
    }
}

/// One run of the op. What it lends is the host's memory, not a copy.
pub struct Call(backend::Backend);

// Each output can be made only once, so no two of these borrows overlap.
#[allow(clippy::mut_from_ref)]
impl Call {
    /// An input or an attribute of any dtype. It is an error if an optional one is left out.
    pub fn tensor(&self, name: &str) -> Result<&Tensor> {
        self.0
            .input(name)
            .ok_or_else(|| format!("the call has no {name:?}").into())
    }

    /// The elements and the shape of an input, or of an attribute that is a list.
    pub fn input<T: Element>(&self, name: &str) -> Result<(&[T], &[usize])> {
        let tensor = self.tensor(name)?;
        Ok((tensor.elements()?, tensor.shape()))
    }

    /// An attribute of the kind int (as `i64`), float (as `f32`) or bool.
    pub fn attribute<T: Element>(&self, name: &str) -> Result<T> {
        Ok(self.input(name)?.0[0])
    }

    /// Makes an output of zeros, and returns its elements for the op to set.
    pub fn output<T: Element>(&self, name: &str, shape: &[usize]) -> Result<&mut [T]> {
        let bytes = self.output_bytes(name, T::DTYPE, shape)?;
        Ok(unsafe {
            slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), bytes.len() / size_of::<T>())
        })
    }

    /// Makes an output of any dtype but [`STRING`].
    pub fn output_bytes(&self, name: &str, dtype: u32, shape: &[usize]) -> Result<&mut [u8]> {
        Ok(self.make(name, dtype, shape, 0))
    }

    /// Makes an output of strings.
    pub fn output_strings(
        &self,
        name: &str,
        shape: &[usize],
        strings: &[impl AsRef<str>],
    ) -> Result {
        if strings.len() != shape.iter().product::<usize>() {
            return Err(format!(
                "{name:?} has {} strings and the shape {shape:?}",
                strings.len()
            )
            .into());
        }
        let size = strings.iter().map(|s| s.as_ref().len()).sum();
        let (ends, text) = self
            .make(name, STRING, shape, size)
            .split_at_mut(4 * strings.len());
        let mut end = 0;
        for (slot, string) in ends.chunks_mut(4).zip(strings) {
            let string = string.as_ref().as_bytes();
            text[end..][..string.len()].copy_from_slice(string);
            end += string.len();
            slot.copy_from_slice(&(end as u32).to_le_bytes());
        }
        Ok(())
    }

    /// One of the files that the config grants. Each call that asks gets a copy, so parse it once.
    pub fn file(&self, name: &str) -> &[u8] {
        self.0.file(name).bytes()
    }

    /// Writes a line to the host's log.
    pub fn log(&self, line: &str) {
        self.0.log(line)
    }

    fn make(&self, name: &str, dtype: u32, shape: &[usize], text_size: usize) -> &mut [u8] {
        let tensor = self.0.output(name, dtype, shape, text_size);
        unsafe { slice::from_raw_parts_mut(tensor.data, tensor.size) }
    }
}

/// Makes a function the module's op, with the given signature.
#[macro_export]
macro_rules! register {
    ($signature:expr, $op:path $(,)?) => {
        const _: fn(&$crate::Call) -> $crate::Result = $op;

        #[cfg(not(target_arch = "wasm32"))]
        #[no_mangle]
        static TENON_SIGNATURE: &str = $signature;

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            #[no_mangle]
            extern "C" fn tenon_describe() {
                $crate::backend::describe($signature)
            }

            #[no_mangle]
            extern "C" fn tenon_run() {
                $crate::backend::run($op)
            }
        };
    };
}
