// check.star explains the comments.
use std::hint::black_box;

pub struct Point { x: i32, y: i32 }

//: values::measure {"small": [200], "flag": [true], "point.y": [-2], "count": [-7], "text.length": [2], "text": ["hi"], "retval": [195]}
//? values::measure {"ratio": [1.5], "pair.1": [9]}
#[inline(never)]
pub fn measure(small: u8, flag: bool, point: &Point, count: &i64, text: &str, ratio: f64, pair: (u32, u64)) -> i64 {
    black_box((black_box(small), black_box(flag), black_box(point), black_box(count), black_box(text), black_box(ratio), black_box(pair)));
    small as i64 + *count + point.x as i64 - point.y as i64 - 1
}

//: values::drain {"n": [3, 2], "retval": [0, 0]}
#[inline(never)]
pub fn drain(mut n: i64) -> i64 {
    loop {
        n = black_box(n).wrapping_sub(1);
        if n <= 0 {
            return n;
        }
    }
}

//: values::cut {"owned": ["hello"], "retval": ["th"]}
//? values::cut {"lent:string": ["there"], "large[2]": [3]}
#[inline(never)]
pub fn cut(owned: String, lent: &String, large: [usize; 4]) -> &str {
    &lent[..owned.len() - large[2]]
}

fn main() {
    black_box(cut(black_box("hello".into()), black_box(&"there".into()), black_box([1, 2, 3, 4])));
    let point = Point { x: 1, y: -2 };
    black_box(measure(black_box(200), black_box(true), black_box(&point), black_box(&-7), black_box("hi"), black_box(1.5), black_box((8, 9))));
    black_box(drain(black_box(3)) + drain(black_box(2)));
}
