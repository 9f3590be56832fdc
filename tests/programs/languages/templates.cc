// Raises a signal from inside a namespace, a template and an operator.
#include <csignal>

namespace shop
{
template <typename Item> struct basket {
	void operator+=(Item signo) { std::raise(signo); }
};
}

int main()
{
	shop::basket<int>() += SIGWINCH;
}
