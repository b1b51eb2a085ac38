namespace web {
struct Rect { int w, h; };
struct Page {
    void update();
    void draw(int);
    void draw(const Rect &);
    int size();
    int size() const;
    int operator()(int);
    explicit operator bool() const;
};
void Page::update() {}
void Page::draw(int) {}
void Page::draw(const Rect &) {}
int Page::size() { return 1; }
int Page::size() const { return 2; }
int Page::operator()(int n) { return n; }
Page::operator bool() const { return true; }
bool operator<(Rect a, Rect b) { return a.w < b.w; }
__attribute__((abi_tag("v2"))) const char *title() { return ""; }
namespace { int hidden() { return 3; } }
int run(int n) { return n + hidden(); }
int instances;
}

template <class T> struct Box {
    T value;
    T get() { return value; }
    void put(const T &v) { value = v; }
    void put(T &&v) { value = v; }
};
template struct Box<int>;
template struct Box<char>;
template <class T> void (*chooser(T))(char) { return nullptr; }

struct Early { virtual void go() {} virtual ~Early() {} long id; };
struct Late : virtual Early { void go() override; };
void Late::go() {}

extern "C" int run() { return 4; }
asm(".text\n.globl unsized\nunsized: ret");
static int helper(int n) { return n + 5; }

int main() {
    Late late;
    chooser(1);
    return helper([](auto n) { return n; }(1));
}
