// check.star explains the comments.
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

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

// The formatting takes its parameters' addresses, so they are described only by their stack slots.
//: values::label {"id": [4], "line": ["kiwi"], "len(line)": [4]}
#[inline(never)]
pub fn label(id: u64, line: &str) -> String {
    format!("{id}{line}")
}

//: values::sometimes {"name": ["fig", "plum"], "loud": [false, true]}
#[inline(never)]
pub fn sometimes(loud: bool, name: &str) -> Vec<String> {
    let mut lines = vec![black_box(String::new())];
    if loud {
        lines.push(format!("{name}!"));
    }
    lines
}

//: values::lists {"len(slice)": [2], "slice[1]": [-2], "slice[2]": [null], "len(lent)": [1], "lent[0].y": [8], "lent[1].y": [null]}
//: values::lists {"len(owned)": [2], "owned[1]": ["b"], "owned[2]": [null]}
#[inline(never)]
pub fn lists(slice: &[i32], lent: &Vec<Point>, owned: Vec<String>) {
    black_box((slice, lent, &owned));
}

//: values::owners {"boxed->y": [2], "shared->y": [4], "counted.x": [5], "*number": [-7]}
#[inline(never)]
pub fn owners(boxed: Box<Point>, shared: Arc<Point>, counted: &Rc<Point>, number: Arc<i16>) {
    black_box((&boxed, &shared, counted, &number));
}

fn main() {
    black_box(label(black_box(4), black_box("kiwi")));
    black_box((sometimes(black_box(false), black_box("fig")), sometimes(black_box(true), black_box("plum"))));
    let mut points = vec![Point { x: 7, y: 8 }, Point { x: 9, y: 10 }];
    points.pop();
    lists(black_box(&[1, -2, 3][..2]), black_box(&points), black_box(vec!["a".into(), "b".into()]));
    let (boxed, shared) = (Box::new(Point { x: 1, y: 2 }), Arc::new(Point { x: 3, y: 4 }));
    owners(black_box(boxed), black_box(shared), black_box(&Rc::new(Point { x: 5, y: 6 })), black_box(Arc::new(-7)));
    black_box(cut(black_box("hello".into()), black_box(&"there".into()), black_box([1, 2, 3, 4])));
    let point = Point { x: 1, y: -2 };
    black_box(measure(black_box(200), black_box(true), black_box(&point), black_box(&-7), black_box("hi"), black_box(1.5), black_box((8, 9))));
    black_box(drain(black_box(3)) + drain(black_box(2)));
}
