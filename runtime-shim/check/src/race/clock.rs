//! A vector clock over any number of threads.
//!
//! It is a Patricia tree whose versions share their nodes, so joining two clocks costs only as much
//! as they differ, and a lock that passes through a million threads takes linear time.

use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Node>>);

struct Node {
    /// The bits above `bit` of every key below this node; a leaf's whole key.
    prefix: u64,
    /// The highest bit in which the keys differ; 0 in a leaf.
    bit: u64,
    content: Content,
}

enum Content {
    Time(u32),
    Children([Arc<Node>; 2]),
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// 0 for a key that it does not hold.
    pub fn time(&self, key: u64) -> u32 {
        let Some(mut node) = self.0.as_deref() else { return 0 };
        loop {
            match &node.content {
                Content::Children(children) => node = &children[usize::from(key & node.bit != 0)],
                Content::Time(time) => return if node.prefix == key { *time } else { 0 },
            }
        }
    }

    pub fn advance(&mut self, key: u64, time: u32) {
        if time > self.time(key) {
            self.join(&Self(Some(
                Node { prefix: key, bit: 0, content: Content::Time(time) }.into(),
            )));
        }
    }

    pub fn join(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (Some(own), Some(other)) => self.0 = Some(join(own, other)),
            (None, _) => self.clone_from(other),
            (_, None) => {}
        }
    }
}

/// Returns one of the two if it holds the other, and `b` if both do.
fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return b.clone();
    }
    let (wide, narrow) = if a.bit >= b.bit { (a, b) } else { (b, a) };
    let difference = above(wide.bit, narrow.prefix) ^ wide.prefix;
    let children = match (&wide.content, &narrow.content) {
        _ if difference != 0 => {
            let bit = 1 << difference.ilog2();
            let children = if a.prefix & bit == 0 { [a, b] } else { [b, a] }.map(Arc::clone);
            return Node {
                prefix: above(bit, a.prefix),
                bit,
                content: Content::Children(children),
            }
            .into();
        }
        (Content::Time(first), Content::Time(second)) => {
            return if first > second { a } else { b }.clone();
        }
        (Content::Children(first), Content::Children(second)) if a.bit == b.bit => {
            [0, 1].map(|side| join(&first[side], &second[side]))
        }
        (Content::Children(children), _) => {
            let (mut children, side) =
                (children.clone(), usize::from(narrow.prefix & wide.bit != 0));
            children[side] = join(&children[side], narrow);
            children
        }
        (Content::Time(_), Content::Children(_)) => unreachable!("a leaf is never the wider node"),
    };
    let is_same = |node: &&Arc<Node>| match &node.content {
        Content::Children(own) => own.iter().zip(&children).all(|(own, new)| Arc::ptr_eq(own, new)),
        Content::Time(_) => false,
    };
    let same = [b, a].into_iter().find(is_same).cloned();
    same.unwrap_or_else(|| Node { content: Content::Children(children), ..**wide }.into())
}

/// The bits of `key` that are higher than `bit`; all of them if that is 0.
fn above(bit: u64, key: u64) -> u64 {
    key & !(bit | bit.saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_agree_with_plain_vectors() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut clocks = vec![(Clock::default(), [0; 64]); 8];
        for _ in 0..4000 {
            let (other, theirs) = clocks[random.u64(..8) as usize].clone();
            let (clock, times) = &mut clocks[random.u64(..8) as usize];
            let (index, time) = (random.u64(..64) as usize, random.u64(..1000) as u32);
            if time % 4 == 0 {
                clock.join(&other);
                *times = std::array::from_fn(|index| times[index].max(theirs[index]));
            } else {
                clock.advance(index as u64 * 997, time);
                times[index] = times[index].max(time);
            }
            assert!((0..).zip(*times).all(|(index, time)| clock.time(index * 997) == time));
        }
    }
}
