use tenon_op::{Call, Result};

tenon_op::register!(
    r#"input text string[n]
       input any T[...]
       output prefixed string[n]
       output copy T[...]
       attribute separator string = "-""#,
    tour
);

fn tour(call: &Call) -> Result {
    let (text, any) = (call.tensor("text")?, call.tensor("any")?);
    let prefix = std::str::from_utf8(call.file("prefix"))?;
    let separator = call.tensor("separator")?.strings()?[0];
    let items = text.strings()?;
    if items.is_empty() {
        return Err("no text for Rust".into());
    }
    call.log("a line from Rust");
    let prefixed = Vec::from_iter(items.iter().map(|s| [prefix, s].join(separator)));
    call.output_strings("prefixed", text.shape(), &prefixed)?;
    call.output_bytes("copy", any.dtype(), any.shape())?
        .copy_from_slice(any.bytes());
    Ok(())
}
