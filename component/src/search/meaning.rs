//! How close tools are to a query in meaning. The meaning of a text is the sum of its words' vectors.

use super::table::{DIMENSIONS, Pieces};

/// How much of a tool's closeness is that of its whole server, whose other tools tell what a terse one is about.
const SERVER_SHARE: f32 = 1.0 / 3.0;
/// Sums that are kept apart, as the compiler may not reorder one sum of floats to vectorise it.
const LANES: usize = 8;

type Vector = [f32; DIMENSIONS];

pub struct Meaning([i32; DIMENSIONS]);

impl Meaning {
    pub fn new() -> Self {
        Self([0; DIMENSIONS])
    }

    pub fn add(&mut self, word: Pieces, weight: Weight) {
        word.add_to(&mut self.0, weight as i16);
    }

    /// Of length 1, or all zeros if it has no words.
    fn direction(&self) -> Vector {
        unit(self.0.map(|number| number as f32))
    }
}

#[derive(Clone, Copy)]
pub enum Weight {
    Single = 1,
    Double = 2,
}

/// Compares the tools of one server with a query.
pub struct Comparison {
    query: Vector,
    server: Vector,
    cosines: Vec<f32>,
}

impl Comparison {
    pub fn new(query: &Meaning) -> Self {
        Self { query: query.direction(), server: [0.0; DIMENSIONS], cosines: Vec::new() }
    }

    pub fn add(&mut self, tool: &Meaning) {
        let tool = tool.direction();
        self.cosines.push(dot(&self.query, &tool));
        for (sum, number) in self.server.iter_mut().zip(&tool) {
            *sum += number;
        }
    }

    /// For each tool in turn, from -1 to 1.
    pub fn closeness(self) -> impl Iterator<Item = f32> {
        let server = dot(&self.query, &unit(self.server));
        self.cosines.into_iter().map(move |tool| (1.0 - SERVER_SHARE) * tool + SERVER_SHARE * server)
    }
}

fn unit(mut vector: Vector) -> Vector {
    let scale = 1.0 / dot(&vector, &vector).sqrt().max(f32::EPSILON);
    for number in &mut vector {
        *number *= scale;
    }
    vector
}

fn dot(a: &Vector, b: &Vector) -> f32 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for ((sum, a), b) in sums.iter_mut().zip(a).zip(b) {
            *sum += a * b;
        }
    }
    sums.iter().sum()
}
