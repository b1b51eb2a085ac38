// check.star explains the comments.
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

#include <string_view>

volatile long sink;
const void *volatile escape;

namespace geo {
enum class Unit : unsigned char { Pixel = 200 };
struct Rect { float x, y, w, h; };
struct Named { const char *name = "box"; };
struct Counted { int uses = 3; };
struct Owner {
    long id;
    APART explicit Owner(long id) : id(id) {}
    APART Owner(const Owner &other) : id(other.id) {}
    APART ~Owner() { sink = id; }
};
int depth = 2;

struct Box : Named, Counted {
    static int made;
    int side;
    //: geo::Box::Box {"side": [6]}
    APART explicit Box(int side) : side(side) { made++; }
    //: geo::Box::fit {"this->side": [6], "name": ["box"], "this->uses": [3], "r.w": [30.0], "+12(r):f32": [40.0], "n": [-8], "unit": [200], "$param1": [-8], "retval": [6]}
    //: geo::Box::fit {"geo::depth": [2], "Box::made": [1]}
    APART const int &fit(const Rect &r, const int &n, Unit unit) {
        sink = r.w + n + int(unit) + depth + made;
        return side;
    }
    //: geo::Box::adopt {"o.id": [77], "extra": [5], "side": [6]}
    //! geo::Box::adopt {"retval": "not a single value"}
    APART Owner adopt(Owner o, int extra) const {
        escape = &extra;
        return Owner(o.id + extra + side);
    }
};
int Box::made;

//: geo::sum {"first": [1], "$param2": [-3], "retval": [0]}
template <class... Rest> APART long sum(int first, Rest... rest) { return first + (rest + ...); }
} // namespace geo

// A call through the second base enters a thunk, which may hold the whole function.
struct Left { virtual void left() {} long pad = 1; };
struct Right { virtual int right(int n) = 0; };
struct Both : Left, Right { int right(int n) override; };
//: Both::right {"n": [4, 5]}
__attribute__((noinline)) int Both::right(int n) { return sink = n + pad; }

// An exception ends the second call, which must not hide the third.
APART int fail() { return sink ? throw 0 : 0; }
//: wind {"n": [8, 14, 18], "retval": [5, 15]}
APART int wind(int n) {
    do {
        if (n == 12) throw n;
        sink = --n;
    } while (sink % 5);
    return n;
}
//: unwind {"n": [8, 14, 18], "retval": [5, 15]}
APART int unwind(int n) {
    do {
        if (n == 12) return fail();
        sink = --n;
    } while (sink % 5);
    return n;
}

//: count {"text": ["ab"]}
APART long count(std::string_view text) { return text.size() + text[0]; }

int main() {
    static volatile int length = 2;
    const char *volatile letters = "abc";
    sink = count({letters, std::size_t(length)});
    for (volatile int i = 0; i < 3; i = i + 1) {
        const int starts[] = {8, 14, 18};
        try { sink = wind(starts[i]); } catch (int) {}
        try { sink = unwind(starts[i]); } catch (int) {}
    }
    escape = &geo::depth, escape = &geo::Box::made;
    geo::Box box(6);
    escape = &box;
    sink = box.fit({10, 20, 30, 40}, -8, geo::Unit::Pixel);
    box.adopt(geo::Owner(77), 5);
    volatile int one = 1;
    sink = geo::sum(+one, 2L * one, short(-3 * one));
    Both both;
    Right *volatile base = &both;
    Both *volatile derived = &both;
    base->right(4);
    derived->right(5);
    auto add = [kept = 40 * one](int more) APART {
        sink = kept + more; //? @ {"kept": [40], "more": [2]}
    };
    add(2 * one);
}
