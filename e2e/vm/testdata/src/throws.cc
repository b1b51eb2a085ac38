#include <cstdio>
#include <stdexcept>

namespace shop {
struct Till {
    int total = 0;
    __attribute__((noipa)) int add(int price) {
        if (price < 0)
            throw std::range_error("negative");
        return total += price;
    }
};
} // namespace shop

int main() {
    shop::Till till;
    int refused = 0;
    for (int price : {3, -1, 4, -1, 5}) {
        try {
            till.add(price);
        } catch (const std::range_error &) {
            refused++;
        }
    }
    std::printf("%d %d\n", till.total, refused);
}
