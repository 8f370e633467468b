#include "capture/stacks/demangle.h"

#include <libiberty/demangle.h>

/* Rust's older names are valid C++ names too, so Rust is asked first. */
char *demangle(const char *symbol)
{
    char *name = rust_demangle(symbol, DMGL_NO_OPTS);

    return name ? name : cplus_demangle_v3(symbol, DMGL_NO_OPTS);
}
