//! What stands in for the sandbox in tests.

use crate::{Call, Element, Tensor};
use std::{cell::RefCell, collections::HashMap};

/// Its tensors are leaked, which a test can afford.
#[derive(Default)]
pub(crate) struct Backend {
    inputs: HashMap<String, &'static Tensor>,
    outputs: RefCell<HashMap<String, &'static Tensor>>,
}

/// The signature plays no part in a test, so give the attributes that have defaults too.
impl Call {
    /// Adds an input, an attribute, or a file as `u8`.
    pub fn give<T: Element>(&mut self, name: &str, elements: &[T], shape: &[usize]) {
        self.output(name, shape).unwrap().copy_from_slice(elements);
        self.0.make_input(name);
    }

    /// Adds an input or an attribute of strings.
    pub fn give_strings(&mut self, name: &str, strings: &[&str], shape: &[usize]) {
        self.output_strings(name, shape, strings).unwrap();
        self.0.make_input(name);
    }

    /// An output that the op made.
    pub fn result(&mut self, name: &str) -> &Tensor {
        self.0.outputs.get_mut()[name]
    }
}

impl Backend {
    fn make_input(&mut self, name: &str) {
        self.inputs
            .extend(self.outputs.get_mut().remove_entry(name));
    }

    pub fn input(&self, name: &str) -> Option<&Tensor> {
        self.inputs.get(name).copied()
    }

    pub fn output(&self, name: &str, dtype: u32, shape: &[usize], text_size: usize) -> &Tensor {
        // The width of each dtype, by number. That of a string is the width of its offset.
        const BITS: [usize; 27] = [
            0, 32, 8, 8, 16, 16, 32, 64, 32, 8, 16, 64, 32, 64, 0, 0, 16, 8, 8, 8, 8, 4, 4, 4, 8,
            2, 2,
        ];
        let count: usize = shape.iter().product();
        let size = (count * BITS[dtype as usize]).div_ceil(8) + text_size;
        let data = vec![0u64; size.div_ceil(8)].leak().as_mut_ptr().cast();
        let dims = shape.to_vec().leak().as_ptr();
        let tensor: &Tensor = Box::leak(Box::new(Tensor {
            dtype,
            rank: shape.len(),
            dims,
            count,
            data,
            size,
        }));
        assert!(
            self.outputs
                .borrow_mut()
                .insert(name.into(), tensor)
                .is_none(),
            "the output {name:?} is made twice"
        );
        tensor
    }

    pub fn file(&self, name: &str) -> &Tensor {
        self.inputs[name]
    }

    pub fn log(&self, line: &str) {
        eprintln!("{line}")
    }
}
