// check.star explains the comments.
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

#include <array>
#include <memory>
#include <string>
#include <vector>

volatile long sink;
const void *volatile escape;

struct User { int id; std::string name; std::vector<short> scores; };
struct Odd { char bytes[3]; };

namespace WTF {
template <class T> struct RefPtr { T *m_ptr; };
template <class T> struct VectorBuffer { T *m_buffer; unsigned m_capacity, m_size; };
template <class T> struct Vector : VectorBuffer<T> {};
} // namespace WTF

//: lists {"len(xs)": [3, 1, 0], "xs[0]": [-1, 7, null], "xs[2]": [3, null, null], "len(odd)": [5, 5, 5]}
//: lists {"len(fixed)": [2, 2, 2], "fixed[1]": [0.5, 0.5, 0.5], "fixed[2]": [null, null, null]}
//: lists {"names[1]": ["bo", "bo", "bo"], "names[2]": [null, null, null], "len(names[0])": [3, 3, 3]}
//: lists {"len(*none)": [null, null, null], "(*none)[0]": [null, null, null]}
//! lists {"*none": "as in (*none)[0] or len(*none)", "xs[-1]": "count from 0", "len(fixed[0])": "has no length", "bits[0]": "packs"}
APART void lists(const std::vector<int> &xs, const std::vector<Odd> &odd, const std::array<double, 2> &fixed,
                 const std::vector<std::string> &names, const std::vector<int> *none, const std::vector<bool> &bits) {
    escape = &xs, escape = &odd, escape = &fixed, escape = &names, escape = none, escape = &bits;
}

//: owners {"one->id": [1, null], "one->name": ["ann", null], "one->scores[1]": [20, null], "len(one->scores)": [2, null]}
//: owners {"many->id": [2, 2], "many->scores[0]": [null, null], "(*many).name": ["bob", "bob"], "ref->id": [2, 2], "ref.m_ptr->id": [2, 2]}
//: owners {"*number": [42, 42], "row[2]": [9, 9], "len(wtf)": [2, 2], "wtf[1]": [8, 8], "wtf[2]": [null, null]}
//! owners {"one->nmae": "did you mean name?"}
APART void owners(const std::unique_ptr<User> &one, const std::shared_ptr<User> &many, WTF::RefPtr<User> ref,
                  const std::unique_ptr<int> &number, const std::unique_ptr<int[]> &row, const WTF::Vector<int> &wtf) {
    escape = &one, escape = &many, escape = ref.m_ptr, escape = &number, escape = &row, escape = &wtf;
}

// An element's own vector is past the end if either index is.
//: nested {"users[0].scores[1]": [20], "users[0].scores[2]": [null], "users[1].id": [null], "len(users[1].scores)": [null]}
APART void nested(const std::vector<User> &users) { escape = &users; }

int main() {
    std::vector<int> xs{-1, 2, 3};
    std::vector<std::string> names{"ann", "bo", "gone"};
    names.pop_back();
    for (int round = 0; round < 3; round++) {
        lists(xs, std::vector<Odd>(5), {1.5, 0.5}, names, (const std::vector<int> *)(sink & 0), std::vector<bool>(3));
        xs.assign(round == 0, 7); // the elements past the end stay in memory
    }
    auto one = std::make_unique<User>(User{1, "ann", {10, 20}});
    auto many = std::make_shared<User>(User{2, "bob", {}});
    std::unique_ptr<int[]> row(new int[3]{7, 8, 9});
    std::vector<User> users{*one, *one};
    users.pop_back();
    for (int round = 0; round < 2; round++) {
        owners(one, many, {many.get()}, std::make_unique<int>(42), row, {{row.get(), 3, 2}});
        one.reset();
    }
    nested(users);
}
