//! The `.approx` instructions stay within the errors that the PTX document allows.

mod support;

use std::f64::consts::PI;

use support::Rig;

const SAMPLES: u32 = 1 << 14;

/// The greatest error that is allowed around an exact result.
type Bound = fn(f64) -> f64;

fn step_at(value: f64) -> f64 {
    let nearest = value.abs() as f32;
    (nearest.next_up() - nearest).into()
}

/// `input` takes each sample's place in the range from -1 to 1.
fn check(name: &str, exact: fn(f64) -> f64, input: fn(f64) -> f64, bound: Bound) {
    let place = |index| 2.0 * f64::from(index) / f64::from(SAMPLES - 1) - 1.0;
    let inputs: Vec<u32> =
        (0..SAMPLES).map(|index| (input(place(index)) as f32).to_bits()).collect();
    let body = format!("ld.f32 %r0, [%mine]; {name}.approx.f32 %r0, %r0; st.f32 [%mine], %r0;");
    let outputs = Rig::new("", &body).launch(SAMPLES / 1024, [1024, 1], &inputs).unwrap();
    for pair in inputs.into_iter().zip(outputs) {
        let [x, result] = <[u32; 2]>::from(pair).map(|bits| f64::from(f32::from_bits(bits)));
        let error = (result - exact(x)).abs();
        assert!(error <= bound(exact(x)), "{name}({x}) is off by {error}");
    }
}

#[test]
fn exponentials_and_logarithms() {
    check("ex2", f64::exp2, |t| 138.0 * t - 11.0, |y| 2.0 * step_at(y));
    check("ex2", f64::exp2, |t| t, |y| 2.0 * step_at(y));
    for input in [f64::exp2, |t: f64| (138.0 * t - 11.0).exp2()] {
        check("lg2", f64::log2, input, |y| y.abs().max(1.0) * 2f64.powi(-22));
    }
    check("tanh", f64::tanh, |t| 12.0 * t.powi(5), |y| y.abs() * 2f64.powi(-11));
}

#[test]
fn sines_and_cosines() {
    for (name, exact) in [("sin", f64::sin as fn(f64) -> f64), ("cos", f64::cos)] {
        check(name, exact, |t| 2.0 * PI * t, |_| 2f64.powf(-20.5));
        check(name, exact, |t| 100.0 * PI * t, |_| 2f64.powf(-14.7));
    }
}

#[test]
fn reciprocals_and_roots() {
    check("rcp", f64::recip, |t| (127.0 * t).exp2(), step_at);
    check("sqrt", f64::sqrt, |t| (138.0 * t - 11.0).exp2(), |y| y * 2f64.powi(-23));
    check("rsqrt", |x| x.sqrt().recip(), |t| (138.0 * t - 11.0).exp2(), |y| y * 2f64.powf(-22.9));
}
