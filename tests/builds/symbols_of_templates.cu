// Templates that another compiler defines are called by the symbols that g++ gives them.
// RUN: cleavecc -c -std=c++17 %s -o ours.o && g++ -c -std=c++17 -x c++ %s -o theirs.o
// RUN: symbols() { llvm-nm -uj $1 | grep -E '^_ZN?K?(1n|2ff)'; }
// RUN: diff <(symbols ours.o) <(symbols theirs.o) && test $(symbols ours.o | wc -l) = 15
#include <type_traits>
#include <vector>
#include <string>
namespace n {
namespace in {
template <class T> struct tr {
    static const bool value = true;
    typedef int type;
    struct sub {
        static const int v = 1;
    };
    template <class U> struct two {
        static const bool value = true;
    };
};
} // namespace in
template <class T> struct loc {
    static const bool value = true;
};
struct S {
    template <class T> struct mem {
        static const bool value = true;
    };
    template <class T> typename std::enable_if<mem<T>::value, int>::type m(T);
    template <class T, typename std::enable_if<!std::is_const<T>::value, int>::type = 0>
    T *data() const;
};
template <class T> typename std::enable_if<loc<T>::value, T>::type f1(T, loc<T>);
template <class T>
typename std::enable_if<in::tr<T>::value && n::loc<T *>::value, T>::type f2(T, std::vector<T>);
template <class T> typename std::enable_if<::n::in::tr<T>::sub::v == 1, T>::type f3(T);
template <class T>
typename std::enable_if<in::tr<T>::template two<T>::value, T>::type f4(T, in::tr<T>);
using std::is_same;
template <class T> std::enable_if_t<is_same<T, int>::value, T> f5(T, std::string);
template <class T> std::enable_if_t<std::is_same_v<T, int>, T> f7(T);
template <class T> std::enable_if_t<T::value, T> f8(T);
template <class T> auto f9(T t) -> decltype(std::declval<T>() + t);
template <class T> std::enable_if_t<std::is_integral<T>{}, T> fa(T);
template <class T>
std::enable_if_t<sizeof(T) == 4 && std::is_convertible<T, std::string>::value == false, T> fb(T);
template <class T> std::enable_if_t<std::is_base_of<S, T>::value == false, T> fd(T);
template <class... T> std::enable_if_t<std::conjunction<std::is_integral<T>...>::value> fe(T...);
} // namespace n
template <class T> struct g {
    static const bool value = true;
};
template <class T> std::enable_if_t<g<T>::value, T> ff(T, g<T>);
void use_all() {
    using namespace n;
    S s;
    s.m(1);
    s.data<int>();
    f1(1, {});
    f2(1, {});
    f3(1);
    f4(1, {});
    f5(1, {});
    f7(1);
    f8(std::true_type{});
    f9(1);
    fa(1);
    fb(1);
    fd(1);
    fe(1, 2);
    ff(1, {});
}
