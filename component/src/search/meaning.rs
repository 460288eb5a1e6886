//! How close tools are to a query in meaning. The meaning of a text is the sum of its words' vectors.

use super::table::{DIMENSIONS, Pieces};

/// A vector of length [`UNIT`], or of zeros, in signed bytes.
pub type Direction = [u8; DIMENSIONS];

/// With so many dimensions, no one number comes to half of the length.
const UNIT: f32 = 255.0;

pub struct Meaning([i32; DIMENSIONS]);

impl Meaning {
    pub fn new() -> Self {
        Self([0; DIMENSIONS])
    }

    pub fn add(&mut self, word: &Pieces, weight: Weight) {
        word.add_to(&mut self.0, weight as i16);
    }

    pub fn direction(&self) -> Direction {
        let squares: f32 = self.0.iter().map(|number| (*number as f32).powi(2)).sum();
        let scale = UNIT / squares.sqrt().max(1.0);
        self.0.map(|number| ((number as f32 * scale).round_ties_even() as i8).cast_unsigned())
    }
}

#[derive(Clone, Copy)]
pub enum Weight {
    Single = 1,
    Double = 2,
}

pub fn mean(directions: &[Direction]) -> Direction {
    let sum = |axis: usize| directions.iter().map(|direction| i32::from(direction[axis].cast_signed())).sum();
    Meaning(std::array::from_fn(sum)).direction()
}

pub fn cosine(a: &Direction, b: &Direction) -> f32 {
    let products = a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
    products.sum::<i32>() as f32 / (UNIT * UNIT)
}
