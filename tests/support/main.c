// In an object of its own, so that the linker leaves it out of a program that has a main().
#include "support/test.h"

int main(int argc, char **argv) {
    return test_run_all(argc > 1 ? argv[1] : "*");
}
