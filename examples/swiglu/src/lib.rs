//! SwiGLU, gate · sigmoid(beta · gate) · value, in one SIMD pass. It serves the nodes
//! com.example::SwiGLU of an ONNX model.

use std::arch::wasm32::*;
use tenon_op::{Call, Result};

tenon_op::register!(
    "input  gate  float32[...]
     input  value float32[...]
     output y     float32[...]
     independent ...
     attribute beta float = 1",
    swiglu
);

fn swiglu(call: &Call) -> Result {
    let (gate, shape) = call.input::<f32>("gate")?;
    let (value, _) = call.input::<f32>("value")?;
    let minus_beta = f32x4_splat(-call.attribute::<f32>("beta")?);
    let y = call.output::<f32>("y", shape)?;
    let lanes = |gate: &[f32], value: &[f32]| {
        let (gate, value) = (load(gate), load(value));
        let z = f32x4_div(
            f32x4_mul(gate, value),
            f32x4_add(f32x4_splat(1.0), exp(f32x4_mul(minus_beta, gate))),
        );
        [
            f32x4_extract_lane::<0>(z),
            f32x4_extract_lane::<1>(z),
            f32x4_extract_lane::<2>(z),
            f32x4_extract_lane::<3>(z),
        ]
    };
    for ((y, gate), value) in y
        .chunks_exact_mut(4)
        .zip(gate.chunks_exact(4))
        .zip(value.chunks_exact(4))
    {
        y.copy_from_slice(&lanes(gate, value));
    }
    for i in y.len() / 4 * 4..y.len() {
        y[i] = lanes(&[gate[i]; 4], &[value[i]; 4])[0];
    }
    Ok(())
}

fn load(x: &[f32]) -> v128 {
    f32x4(x[0], x[1], x[2], x[3])
}

/// e^x = 2^n · e^r, where r is so small that a few terms of its series are enough.
fn exp(x: v128) -> v128 {
    let x = f32x4_pmax(f32x4_pmin(x, f32x4_splat(88.0)), f32x4_splat(-87.0));
    let n = f32x4_nearest(f32x4_mul(x, f32x4_splat(std::f32::consts::LOG2_E)));
    let r = f32x4_sub(x, f32x4_mul(n, f32x4_splat(std::f32::consts::LN_2)));
    let series = [120.0, 24.0, 6.0, 2.0, 1.0, 1.0]
        .into_iter()
        .fold(f32x4_splat(1.0 / 720.0), |sum, factorial| {
            f32x4_add(f32x4_mul(sum, r), f32x4_splat(1.0 / factorial))
        });
    f32x4_mul(
        series,
        i32x4_shl(i32x4_add(i32x4_trunc_sat_f32x4(n), i32x4_splat(127)), 23),
    )
}
