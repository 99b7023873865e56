//! What stands in for the sandbox in tests.

use crate::{Call, Element, Tensor};
use std::{cell::RefCell, collections::HashMap, str::FromStr};

/// Its tensors are leaked, which a test can afford.
#[derive(Default)]
pub(crate) struct Backend {
    inputs: HashMap<String, &'static Tensor>,
    outputs: RefCell<HashMap<String, &'static Tensor>>,
}

extern "Rust" {
    /// `register!` defines it.
    static TENON_SIGNATURE: &'static str;
}

/// A call whose attributes have the defaults of the registered signature.
impl Default for Call {
    #[inline] // so that the SDK links without an op
    fn default() -> Self {
        let mut call = Call(Backend::default());
        for line in unsafe { TENON_SIGNATURE }.lines() {
            if let Some((declaration, json)) = line.split_once('=') {
                if let ["attribute", name, kind] =
                    declaration.split_whitespace().collect::<Vec<_>>()[..]
                {
                    call.give_default(name, kind, json);
                }
            }
        }
        call
    }
}

/// Returns the scalars in a JSON value, as text. Strings lose their quotes and escapes.
fn scalars(json: &str) -> Vec<String> {
    let separates = |c: char| c.is_whitespace() || "[],".contains(c);
    let (mut rest, mut items) = (json.trim_start_matches(separates), Vec::new());
    while !rest.is_empty() {
        let (item, after) = match rest.strip_prefix('"') {
            Some(quoted) => unquote(quoted).expect("a default has a malformed string"),
            None => {
                let (item, after) = rest.split_once(separates).unwrap_or((rest, ""));
                (item.to_string(), after)
            }
        };
        items.push(item);
        rest = after.trim_start_matches(separates);
    }
    items
}

/// Reads a JSON string up to its closing quote, and returns it with what follows.
fn unquote(text: &str) -> Option<(String, &str)> {
    let (mut chars, mut units) = (text.chars(), Vec::new());
    loop {
        match chars.next()? {
            '"' => return Some((String::from_utf16_lossy(&units), chars.as_str())),
            '\\' => units.push(match chars.next()? {
                'u' => u16::from_str_radix(&String::from_iter(chars.by_ref().take(4)), 16).ok()?,
                c => b"\x08\x0c\n\r\t\"/\\"["bfnrt\"/\\".find(c)?].into(),
            }),
            c => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
        }
    }
}

fn numbers<T: FromStr>(name: &str, items: &[&str]) -> Vec<T> {
    let parsed: Result<_, _> = items.iter().map(|item| item.parse()).collect();
    parsed.unwrap_or_else(|_| panic!("the default of {name:?} is not of its kind"))
}

impl Call {
    fn give_default(&mut self, name: &str, kind: &str, json: &str) {
        let items = scalars(json);
        let items: Vec<&str> = items.iter().map(String::as_str).collect();
        let shape = Vec::from_iter(kind.ends_with('s').then_some(items.len()));
        match kind {
            "int" | "ints" => self.give::<i64>(name, &numbers(name, &items), &shape),
            "float" | "floats" => self.give::<f32>(name, &numbers(name, &items), &shape),
            "bool" => self.give(name, &[matches!(items[..], ["true" | "1"])], &[]),
            _ => self.give_strings(name, &items, &shape),
        }
    }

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
